/* Where the extremes lie, and the first element that is odd: a NaN, or a pair that differs.
 *
 * A reduction's kernel finds only the keys. Where one of those may better a position, the launch's
 * elements are then searched for the first that has it, which becomes the totals' candidate. */
#pragma once

#include "kernels/common/differences.h"

/* From an index in a launch to that in the region, which is in the same order. Innermost first. */
struct numbering {
    uint64_t first;
    int axes;
    uint32_t size[32];
    uint64_t stride[32];
};

PORTABLE uint64_t numbering_index(const struct numbering *numbering, uint32_t index)
{
    uint64_t number = numbering->first;
    for (int i = 0; i < numbering->axes; index /= numbering->size[i++])
        number += index % numbering->size[i] * numbering->stride[i];
    return number;
}

PORTABLE int64_t totals_odd(const struct totals *totals)
{
    return totals->sum.word[EXACT_NANS] + totals->counted[COUNTED_DIFFERENT];
}

/* The key of every odd element is 1. */
PORTABLE uint64_t totals_key(const struct totals *totals, int p)
{
    return p == POSITION_HIGHEST  ? totals->highest
           : p == POSITION_LOWEST ? totals->lowest
                                  : totals_odd(totals) > 0;
}

/* False for a key that stands for no element: nothing odd, or no difference. */
PORTABLE bool key_is_sought(const struct task *task, int p, uint64_t key)
{
    return key != 0 || (p != POSITION_ODD && !(task->keeps & KEEP_DIFFERENCES));
}

PORTABLE bool element_has_key(const struct task *task, int p, uint64_t key, const void *a,
                              const void *b, size_t index)
{
    if (task->keeps & KEEP_DIFFERENCES) {
        const struct difference difference = difference_at(task, a, b, index);
        return p == POSITION_ODD
                   ? difference.differs
                   : key == bits_of_double(p == POSITION_HIGHEST ? difference.absolute
                                                                 : difference.relative);
    }
    const enum dtype type = task->input[0].type;
    const uint64_t bits = element_load(type, a, index);
    return !element_is_missing(&task->input[0], bits) &&
           (p == POSITION_ODD ? element_is_nan(type, bits)
                              : element_key(type, bits) == (p == POSITION_LOWEST ? ~key : key));
}

/* Ends a launch: offers the candidate, which has this key, to the position. */
PORTABLE void position_settle(struct totals *totals, const struct task *task, int p, uint64_t key,
                              const struct numbering *numbering, const void *a, const void *b)
{
    const uint32_t index = (uint32_t)~totals->candidate[p];
    if (totals->candidate[p] == 0)
        return;
    const struct position found = {
        p >= POSITION_ODD ? 1 : key,
        ~numbering_index(numbering, index),
        {element_load(task->input[0].type, a, index),
         task->keeps & KEEP_DIFFERENCES ? element_load(task->input[1].type, b, index) : 0}};
    if (position_yields(&totals->position[p], found.key, found.at))
        totals->position[p] = found;
    totals->candidate[p] = 0;
}
