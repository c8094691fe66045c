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

bool output_has_fill_value(const struct output_format *format, int variable)
{
    const struct encoding *encoding = &format->variable[variable].encoding;
    return format->unlimited && (encoding_has_missing(encoding) || dtype_is_float(encoding->type));
}

uint64_t output_fill_value(const struct output_format *format, int variable)
{
    const struct encoding *encoding = &format->variable[variable].encoding;
    return output_has_fill_value(format, variable) && !encoding_has_missing(encoding)
               ? dtype_default_fill(encoding->type)
               : encoding_filler(encoding);
}
