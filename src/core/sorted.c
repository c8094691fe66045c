#include "src/core/sorted.h"

#include <stdlib.h>

int by_integer(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

size_t make_distinct(int64_t *values, size_t count)
{
    size_t kept = 0;
    qsort(values, count, sizeof *values, by_integer);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}

size_t count_up_to(const uint64_t *values, size_t count, uint64_t value)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (values[middle] <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
