/* Sliding windows over values in a device's memory, whose places the results take. */
#pragma once

#include "kernels/common/window_steps.h"

/* The array is some planes of `rows` x `inner`, and has a column for each element of a row of each.
 */
struct slide {
    struct windows windows;
    void *data;
    uint64_t rows, inner;
    uint64_t first_row, steps;
    uint64_t stored;  /* of those steps; the others are past the axis's end */
    bool breaks_runs; /* the first step does not follow on from the one before */
};

PORTABLE uint64_t slide_take_sum(const struct windows *windows, size_t column, size_t at,
                                 uint64_t step, uint64_t *count, struct window_sum *sum,
                                 uint64_t bits)
{
    const struct window *window = &windows->window;
    const bool is_cumulative = window_is_cumulative(window);
    const uint64_t enters = windows_entry(DTYPE_FLOAT64, windows, bits),
                   leaves = is_cumulative ? 0 : windows->ring[at];
    if (!is_cumulative)
        windows->ring[at] = enters;
    *count += (uint64_t)(enters != 0) - (leaves != 0);
    const struct window_change change = {
        enters ? double_of_bits(bits) : 0, leaves ? double_of_bits(leaves ^ windows->filler) : 0,
        window->kind == WINDOW_MEAN && *count >= window->min_count ? *count : 1, step,
        is_cumulative};
    return windows_finish_sum(windows, *count,
                              window_sum_change(sum, &windows->rest[column], change));
}

/* `adds` is window_adds, as a constant. Each value is loaded a step ahead, to hide that wait. */
PORTABLE void slide_column(bool adds, const struct slide *slide, size_t column)
{
    const struct windows *windows = &slide->windows;
    const enum dtype type = adds ? DTYPE_FLOAT64 : windows->type;
    const uint64_t length = window_length(&windows->window), after = windows->window.after,
                   entries = length * windows->columns;
    uint64_t element = (column / slide->inner * slide->rows + slide->first_row) * slide->inner +
                       column % slide->inner,
             at = windows->steps % length * windows->columns + column,
             count = windows->count[column], prefix = windows->prefix[column],
             next = slide->stored > 0 ? element_load(type, slide->data, element) : windows->filler;
    struct window_sum sum = windows_load_sum(windows, column);
    for (uint64_t i = 0; i < slide->steps; i++, element += slide->inner) {
        uint64_t bits = next;
        next = i + 1 < slide->stored ? element_load(type, slide->data, element + slide->inner)
                                     : windows->filler;
        if (adds) {
            bits = slide_take_sum(windows, column, at, windows->steps + i, &count, &sum, bits);
        } else if (window_takes_extremes(&windows->window)) {
            for (uint64_t row = length - 1; at == column && row > 0; row--)
                windows_extend_suffix(type, windows, row * windows->columns + column);
            bits = windows_take_extreme(type, windows, at, &count, &prefix, bits);
        } else {
            bits = windows->window.kind == WINDOW_SHIFT
                       ? windows_take_shifted(windows, at, bits)
                       : windows_take_run(&count, slide->breaks_runs && i == 0, bits);
        }
        if (windows->steps + i >= after)
            element_store(type, bits, slide->data, element - after * slide->inner);
        at = at + windows->columns < entries ? at + windows->columns : column;
    }
    windows->count[column] = count;
    windows->prefix[column] = prefix;
    windows_store_sum(windows, column, sum);
}
