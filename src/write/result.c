#include "src/write/result.h"

#include "src/core/dtype.h"

#include <sys/param.h>

size_t output_item_bytes(const struct output_format *format)
{
    size_t bytes = 1;
    for (int i = 0; i < format->variables; i++)
        bytes = MAX(bytes, dtype_size(format->variable[i].encoding.type));
    return bytes;
}

/* Another program may append records and leave some out. Those read as the fill value, which must
 * then be the marker. */
void result_choose_fill(const struct output_format *format, struct result_variable *variable)
{
    const struct encoding *encoding = &variable->encoding;
    const bool has_marker = encoding_has_missing(encoding);
    variable->has_fill = format->unlimited && (has_marker || dtype_is_float(encoding->type));
    variable->fill = variable->has_fill && !has_marker ? dtype_default_fill(encoding->type)
                                                       : encoding_filler(encoding);
}
