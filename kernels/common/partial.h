/* Reductions along axes. A tile becomes one partial result per cell of the output. */
#ifndef CUDIST_PARTIAL_H
#define CUDIST_PARTIAL_H

#include "kernels/common/task.h"

enum { MAX_AXIS_GROUPS = 16 };

/* The kept or the reduced axes of a row-major tile, with neighbours merged, innermost first. */
struct axis_set {
    uint32_t count; /* the product of the sizes */
    int groups;
    uint32_t size[MAX_AXIS_GROUPS], stride[MAX_AXIS_GROUPS];
};

/* Step `s` of cell `c` is the element at axis_offset(cells, c) + axis_offset(steps, s). */
struct axes {
    struct axis_set cells, steps;
};

/* A sum is held as high + low, exactly. That takes values which span about 106 bits; beyond it,
 * or with a value that is not finite, `low` is NaN and the caller adds the cell's elements to an
 * exact sum itself. An extreme is held as a key in which larger is better. Zeros are the empty
 * state. */
struct partial {
    union {
        double high;
        uint64_t key;
    };
    double low;
    int64_t count; /* the values that are not missing */
};

PORTABLE uint32_t axis_offset(const struct axis_set *set, uint32_t index)
{
    uint32_t offset = 0;
    int last = set->groups - 1;
    for (int i = 0; i < last; i++) {
        offset += index % set->size[i] * set->stride[i];
        index /= set->size[i];
    }
    return offset + index * set->stride[last];
}

/* Adds `value` to `*sum` and returns the rounding error (Knuth's two-sum). */
PORTABLE double two_sum(double *sum, double value)
{
    double before = *sum, after = before + value, taken = after - before;
    *sum = after;
    return (before - (after - taken)) + (value - taken);
}

/* Returns false if the pair lost something. */
PORTABLE bool pair_add(double *high, double *low, double value)
{
    return two_sum(low, two_sum(high, value)) == 0;
}

/* A 64-bit integer enters a pair as two halves that are doubles. */
PORTABLE double wide_upper_half(enum dtype type, uint64_t bits)
{
    return element_real(type, bits & ~(uint64_t)UINT32_MAX);
}

PORTABLE double wide_lower_half(uint64_t bits)
{
    return (uint32_t)bits;
}

/* A NaN beats every value, in both directions. */
PORTABLE uint64_t partial_key(enum reduction reduce, enum dtype type, uint64_t bits)
{
    uint64_t key = element_key(type, bits);
    return element_is_nan(type, bits) ? UINT64_MAX : reduce == REDUCE_MIN ? ~key : key;
}

PORTABLE bool partial_is_exact(const struct partial *partial)
{
    return partial->low == partial->low;
}

PORTABLE void partial_merge(enum reduction reduce, struct partial *into, const struct partial *from)
{
    into->count += from->count;
    if (reduce != REDUCE_SUM)
        into->key = from->key > into->key ? from->key : into->key;
    else if (!pair_add(&into->high, &into->low, from->high) ||
             !pair_add(&into->high, &into->low, from->low))
        into->low = NAN;
}

#endif
