/* Turning the accumulators on the host into figures. */
#pragma once

#include "src/reduce/accumulators.h"

/* For a floating-point result that cannot be told from a missing one. */
#define COLLISION_TEXT                                                                             \
    "a result equals netCDF's default fill value, which would mark it as missing; give the input " \
    "that value as a missing_value, or use --raw"

struct finish_counts {
    uint64_t values;   /* the elements that are not missing */
    uint64_t in_doubt; /* cells */
};

/* Finishes `count` cells of one run from `first` on, or marks them as in doubt, and adds to
 * `counts`. Fails if a value does not fit its result's type, or equals its marker. Threads may take
 * separate ranges.
 */
bool finish_cells(const struct accumulators *accumulators, size_t first, size_t count,
                  struct finish_counts *counts, struct error *error);

/* See kernels/common/summed_figures.h. */
struct figure_terms finish_terms(const struct reduction *reduction, int index);

/* Gives the bits to store for a value of figure `index`, or fails as finish_cells does. */
bool finish_value(const struct reduction *reduction, int index, struct rounded value,
                  uint64_t *bits, struct error *error);

/* Finishes one cell from its exact totals. */
bool finish_exactly(const struct accumulators *accumulators, size_t cell,
                    const struct totals *totals, struct error *error);
