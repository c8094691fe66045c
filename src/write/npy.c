#include "src/write/npy.h"

#include "src/core/text.h"
#include "src/format/io.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* Version 1.0: a mark, the length of the rest in two bytes, and a Python dictionary that blanks and
 * a line break bring to a multiple of 64 bytes. */
bool npy_write_header(int descriptor, enum dtype type, const struct box *shape, uint64_t *offset,
                      struct error *error)
{
    enum { MARK_BYTES = 8, START = MARK_BYTES + 2 };
    char header[1024] = "\x93NUMPY\x01", *text = header + START;
    const size_t room = sizeof header - START;
    text_append(text, room, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (",
                dtype_is_float(type)    ? 'f'
                : dtype_is_signed(type) ? 'i'
                                        : 'u',
                dtype_size(type));
    for (int d = 0; d < shape->ndim; d++)
        text_append(text, room, "%" PRIu64 ", ", shape->size[d]);
    text_append(text, room, ")}");
    const size_t used = strlen(text), length = roundup(START + used + 1, 64) - START;
    memset(text + used, ' ', length - used);
    text[length - 1] = '\n';
    header[MARK_BYTES] = (char)(length & 0xff);
    header[MARK_BYTES + 1] = (char)(length >> 8);
    *offset = START + length;
    return io_write(descriptor, header, *offset, 0, error);
}
