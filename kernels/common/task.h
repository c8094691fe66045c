/* What a back end is asked to do with a tile, and what it gives back. */
#ifndef CUDIST_TASK_H
#define CUDIST_TASK_H

#include "kernels/common/exact.h"

/* Keeps a tile's terms within the spare bits of an exact sum, and its indices within 32 bits. */
#define MAX_TILE_ELEMENTS (UINT64_C(1) << 30)

enum map_op { MAP_NONE, MAP_ADD, MAP_SUB, MAP_MUL, MAP_DIV };

enum reduction {
    REDUCE_NONE,
    REDUCE_SUM,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_STATS, /* the sum, the sum of squares and both extremes */
    REDUCE_DOT,
};

/* An optional element-wise operation on two inputs, then a reduction of its result or, without
 * one, of the inputs. Single inputs are reduced as stored: unpacking is left to the final
 * rounding. */
struct task {
    int inputs;
    struct encoding input[2];
    enum map_op map;
    bool keep_mapped;       /* the caller wants the element-wise result */
    bool counts_changes;    /* the user chose the result's type */
    struct encoding mapped; /* its type, and at most one marker to write where it is missing */
    enum reduction reduce;
};

/* All zeros is the empty state. The members before `highest` combine by addition, the last two by
 * taking the maximum. */
struct totals {
    int64_t missing;
    int64_t misfits;    /* element-wise operands or results outside the integer result type */
    int64_t collisions; /* element-wise results that equal the marker */
    int64_t changed;    /* operands that converting to the result's type has changed */
    struct exact sum;
    struct exact products;
    uint64_t highest; /* the key of the maximum */
    uint64_t lowest;  /* the complement of the key of the minimum */
};

enum { TOTALS_SUMMED_WORDS = offsetof(struct totals, highest) / sizeof(int64_t) };

PORTABLE void totals_take_key(struct totals *totals, uint64_t key)
{
    shared_raise(&totals->highest, key);
    shared_raise(&totals->lowest, ~key);
}

/* One factor of a dot product. */
PORTABLE struct term term_of_factor(const struct encoding *encoding, uint64_t bits)
{
    if (encoding->packed)
        return term_of_real(encoding_unpack(encoding, element_real(encoding->type, bits)));
    return term_of_element(encoding->type, bits);
}

/* Reduces the element at `index` in integer arithmetic. This defines every reduction; the fast
 * kernels hand it whatever they cannot do exactly. `b` is read for a dot product only. */
PORTABLE void totals_take(struct totals *totals, const struct task *task, const void *a,
                          const void *b, size_t index)
{
    const struct encoding *first = &task->input[0], *second = &task->input[1];
    bool dot = task->reduce == REDUCE_DOT;
    uint64_t x = element_load(first->type, a, index);
    uint64_t y = dot ? element_load(second->type, b, index) : 0;
    if (element_is_missing(first, x) || (dot && element_is_missing(second, y))) {
        shared_add(&totals->missing, 1);
    } else if (dot) {
        exact_add_product(exact_view_of(&totals->products), term_of_factor(first, x),
                          term_of_factor(second, y));
    } else {
        struct term term = term_of_element(first->type, x);
        exact_add(exact_view_of(&totals->sum), term);
        if (task->reduce != REDUCE_SUM)
            totals_take_key(totals, element_key(first->type, x));
        if (task->reduce == REDUCE_STATS)
            exact_add_product(exact_view_of(&totals->products), term, term);
    }
}

#endif
