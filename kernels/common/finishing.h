/* Finishing cells of one summed figure on a device, so that only their values need come down. */
#pragma once

#include "kernels/common/summed_figures.h"

/* Of a `cell_state`: the device has left the cell as it was, for the host to finish. */
enum { CELL_UNFINISHED = 1 << 15 };

struct finishing_counts {
    int64_t values; /* the elements in the finished cells that are not missing */
    int64_t unfinished;
};

struct finishing {
    struct figure_terms figure;
    struct cells cells;
    size_t count;
    uint64_t steps; /* of each cell, unless it counts its own */

    uint64_t *finished; /* may be one of the planes */
    cell_state *state;
    struct finishing_counts *counts; /* to be added to */
};

PORTABLE struct finishing_counts finishing_take(const struct finishing *all, size_t cell)
{
    const struct figure_terms *figure = &all->figure;
    const struct strip_zeros zeros = {{0}, {0}};
    struct strip strip;
    struct column column;
    strip_open(&strip, &all->cells, cell, 1, all->steps, &zeros);
    fill_summed(figure, &strip, &column);
    const bool is_absent = figure_is_absent(figure, &strip, &column, 0),
               is_finished =
                   is_absent || (!*column.unsure && !encoding_marks(&figure->result, *column.bits));
    const struct finishing_counts counts = {
        is_finished ? (int64_t)(*strip.steps - *strip.missing) : 0, !is_finished};
    all->state[cell] = is_finished ? is_absent : (cell_state)CELL_UNFINISHED;
    if (is_finished)
        all->finished[cell] = is_absent ? encoding_filler(&figure->result) : *column.bits;
    return counts;
}
