#include "src/core/memory.h"

#include "src/core/cleanup.h"
#include "src/core/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *must_have(void *pointer)
{
    if (!pointer)
        cleanup_die("cudist: out of memory\n");
    return pointer;
}

void *allocate(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size));
}

/* The capacity is the next power of two, so it need not be stored. */
void *array_with_room(void *array, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    return must_have(full ? reallocarray(array, count ? 2 * count : 1, size) : array);
}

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
