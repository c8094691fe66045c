#include "src/core/buffer.h"

#include "src/core/text.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

bool buffer_open(struct buffer *buffer, size_t bytes, struct error *error)
{
    *buffer = (struct buffer){0};
    if (bytes == 0)
        return true;
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return FAIL(error, "cannot allocate %s: %s; try a smaller --memory", text_size(bytes).text,
                    strerror(errno));
    /* Huge pages are quicker to fault in and to pin. */
    madvise(data, bytes, MADV_HUGEPAGE);
    *buffer = (struct buffer){data, bytes};
    return true;
}

void buffer_close(struct buffer *buffer)
{
    if (buffer->data)
        munmap(buffer->data, buffer->bytes);
    *buffer = (struct buffer){0};
}
