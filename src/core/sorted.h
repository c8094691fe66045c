/* Arrays of rising integers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Orders two int64_t, for qsort and bsearch. */
int by_integer(const void *a, const void *b);

/* Sorts the values, drops repeats, and gives the number left. */
size_t make_distinct(int64_t *values, size_t count);

/* The number of rising values that are at most `value`. */
size_t count_up_to(const uint64_t *values, size_t count, uint64_t value);
