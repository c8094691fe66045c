/* Merging exact sums on the host. */
#ifndef CUDIST_TOTALS_H
#define CUDIST_TOTALS_H

#include "kernels/common/partial.h"
#include "src/core/box.h"

/* Leaves `into` carried, so it can take any number of merges and go to MPI_SUM. */
void totals_merge(struct totals *into, const struct totals *from);

/* The narrowest sum that holds 2^64 elements of a type, with `word` left null. */
struct exact_view exact_view_for(enum dtype type);

/* The kept and the reduced axes of a tile. */
struct axes axes_of_tile(const struct box *tile, axis_mask reduced);

void exact_add_partial(struct exact_view sum, const struct partial *partial);

/* Adds one cell's elements, for when its partial is not exact. */
void exact_add_cell(struct exact_view sum, const struct encoding *encoding, const struct axes *axes,
                    const void *tile, uint32_t cell);

#endif
