/* Functions along one axis, for columns of elements that are taken step by step. The work for a
 * step does not depend on the window's length. The CPU takes a step of all columns at a time, and a
 * device gives each column a thread. */
#pragma once

#include "kernels/common/window.h"
#include "kernels/common/window_sum.h"

/* The windows of some columns. Values and results have one type, which is float64 for a window that
 * adds. At the start of the axis all but `rest` is zeros. */
struct windows {
    struct window window;
    enum dtype type;
    uint64_t filler; /* the one element that marks missing ones, beside any NaN */
    bool nan_missing;
    size_t columns;
    uint64_t steps;         /* that have been taken */
    uint64_t *has_collided; /* a sum has come out as the filler */

    /* These have a row for each step in the window. */
    uint64_t *ring;   /* the elements, each XORed with the filler */
    uint64_t *suffix; /* for extremes: keys */

    /* For each column. */
    uint64_t *count;           /* of the values in the window, or of the steps of a run */
    uint64_t *prefix;          /* for extremes: a key */
    double *high, *low, *lost; /* with the next, a `struct window_sum` */
    uint64_t *infinities;
    struct exact *rest;
};

PORTABLE struct window_sum windows_load_sum(const struct windows *windows, size_t column)
{
    const struct window_sum sum = {windows->high[column], windows->low[column],
                                   windows->lost[column], windows->infinities[column]};
    return sum;
}

PORTABLE void windows_store_sum(const struct windows *windows, size_t column, struct window_sum sum)
{
    windows->high[column] = sum.high;
    windows->low[column] = sum.low;
    windows->lost[column] = sum.lost;
    windows->infinities[column] = sum.infinities;
}

/* An element as the ring has it, which is 0 if it is missing. */
PORTABLE uint64_t windows_entry(enum dtype type, const struct windows *windows, uint64_t bits)
{
    return windows->nan_missing && element_is_nan(type, bits) ? 0 : bits ^ windows->filler;
}

/* A minimum is found as the greatest of keys whose bits are flipped. */
PORTABLE uint64_t windows_orient_key(const struct windows *windows, uint64_t key)
{
    return key ^ (windows->window.kind == WINDOW_MIN ? UINT64_MAX : 0);
}

/* The greatest key is the extreme's. A NaN has the greatest of all, and what is missing the least.
 */
PORTABLE uint64_t windows_key(enum dtype type, const struct windows *windows, uint64_t entry)
{
    const uint64_t bits = entry ^ windows->filler;
    return entry == 0                   ? 0
           : element_is_nan(type, bits) ? UINT64_MAX
                                        : windows_orient_key(windows, element_key(type, bits));
}

/* Extremes go by the method of van Herk, Gil and Werman. The axis is cut into blocks of the
 * window's length, so that a window is the end of one block and the start of the next. Before each
 * block, call this for the entries of the ring from its last row back to its second. */
PORTABLE void windows_extend_suffix(enum dtype type, const struct windows *windows, size_t at)
{
    const uint64_t key = windows_key(type, windows, windows->ring[at]);
    windows->suffix[at - windows->columns] = key > windows->suffix[at] ? key : windows->suffix[at];
}

/* Each of these takes a column's next element, and returns the result for the step that lies
 * `after` steps earlier. `at` is the element's entry in the ring. */
PORTABLE uint64_t windows_take_extreme(enum dtype type, const struct windows *windows, size_t at,
                                       uint64_t *count, uint64_t *prefix, uint64_t bits)
{
    const uint64_t entry = windows_entry(type, windows, bits),
                   key = windows_key(type, windows, entry);
    *count += (uint64_t)(entry != 0) - (windows->ring[at] != 0);
    *prefix = at < windows->columns || key > *prefix ? key : *prefix;
    windows->ring[at] = entry;
    const uint64_t greatest = *prefix > windows->suffix[at] ? *prefix : windows->suffix[at];
    return *count < windows->window.min_count
               ? windows->filler
               : element_of_key(type, windows_orient_key(windows, greatest));
}

PORTABLE uint64_t windows_take_shifted(const struct windows *windows, size_t at, uint64_t bits)
{
    const size_t next = at + windows->columns,
                 entries = window_length(&windows->window) * windows->columns;
    if (windows->window.before == 0)
        return bits;
    windows->ring[at] = bits ^ windows->filler;
    return windows->ring[next < entries ? next : next - entries] ^ windows->filler;
}

/* A missing element ends a run, and stays missing. */
PORTABLE uint64_t windows_take_run(uint64_t *length, bool breaks_runs, uint64_t bits)
{
    *length = bits == 1 ? (breaks_runs ? 0 : *length) + 1 : 0;
    return bits == 1 ? *length : bits;
}

PORTABLE uint64_t windows_finish_sum(const struct windows *windows, uint64_t count, double value)
{
    const uint64_t bits = element_of_real(DTYPE_FLOAT64, value);
    if (count < windows->window.min_count)
        return windows->filler;
    if (bits == windows->filler && !windows->nan_missing)
        *windows->has_collided = true;
    return bits;
}
