/* How a box's elements divide into cells and steps. */
#ifndef CUDIST_AXES_H
#define CUDIST_AXES_H

#include "kernels/common/cells.h"
#include "src/core/box.h"

/* The box has at most MAX_LAUNCH_ELEMENTS. */
struct axes axes_of(const struct box *box, axis_mask reduced);

/* A tile's cells are numbered in row-major order, so those of one of its slabs follow one another.
 * This gives the first. */
size_t axes_first_cell(const struct box *slab, const struct box *tile, axis_mask reduced);

#endif
