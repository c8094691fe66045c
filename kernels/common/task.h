/* What is to be computed from the elements, and the exact totals that come of it. */
#ifndef CUDIST_TASK_H
#define CUDIST_TASK_H

#include "kernels/common/exact.h"

/* Keeps a kernel's terms within the spare bits of an exact sum, and its indices within 32 bits. */
#define MAX_LAUNCH_ELEMENTS (UINT64_C(1) << 30)

enum map_op { MAP_NONE, MAP_ADD, MAP_SUB, MAP_MUL, MAP_DIV };

/* What a reduction accumulates, beside the number of missing elements. */
enum keep {
    KEEP_SUM = 1,
    KEEP_PRODUCTS = 2, /* of two inputs, or the squares of one */
    KEEP_LOWEST = 4,
    KEEP_HIGHEST = 8,
    KEEP_NANS = 16,
    KEEP_EXTREMES = KEEP_LOWEST | KEEP_HIGHEST,
    KEEP_ALL = 31,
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
    unsigned keeps;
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

PORTABLE void totals_carry(struct totals *totals)
{
    exact_carry(&totals->sum);
    exact_carry(&totals->products);
}

/* Leaves `into` carried, so it can take any number of merges and go to MPI_SUM. */
PORTABLE void totals_merge(struct totals *into, const struct totals *from)
{
    into->missing += from->missing;
    into->misfits += from->misfits;
    into->collisions += from->collisions;
    into->changed += from->changed;
    for (int i = 0; i < EXACT_WORDS; i++) {
        into->sum.word[i] += from->sum.word[i];
        into->products.word[i] += from->products.word[i];
    }
    totals_carry(into);
    shared_raise(&into->highest, from->highest);
    shared_raise(&into->lowest, from->lowest);
}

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
 * kernels hand it whatever they cannot do exactly. The task has no element-wise operation. The sum
 * is always taken, since it also counts the NaNs. */
PORTABLE void totals_take(struct totals *totals, const struct task *task, const void *a,
                          const void *b, size_t index)
{
    const struct encoding *first = &task->input[0], *second = &task->input[1];
    bool dot = task->inputs == 2;
    uint64_t x = element_load(first->type, a, index);
    uint64_t y = dot ? element_load(second->type, b, index) : 0;
    if (element_is_missing(first, x) || (dot && element_is_missing(second, y))) {
        shared_add(&totals->missing, 1);
    } else if (dot) {
        exact_add_product(&totals->products, term_of_factor(first, x), term_of_factor(second, y));
    } else {
        struct term term = term_of_element(first->type, x);
        exact_add(&totals->sum, term);
        if (task->keeps & KEEP_EXTREMES)
            totals_take_key(totals, element_key(first->type, x));
        if (task->keeps & KEEP_PRODUCTS)
            exact_add_product(&totals->products, term, term);
    }
}

#endif
