#include "src/core/memory.h"

#include "src/core/cleanup.h"

#include <stdlib.h>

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
