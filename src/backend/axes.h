/* How a box's elements divide into cells and steps. */
#pragma once

#include "kernels/common/cells.h"
#include "kernels/common/kernel.h"
#include "src/backend/sparse_map.h"
#include "src/core/box.h"
#include "src/core/sequence.h"

/* For `part` of an array that is stored as `box`, which has at most MAX_LAUNCH_ELEMENTS. Offsets
 * count from the part's first element. */
struct axes axes_of(const struct box *part, const struct box *box, axis_mask reduced);

/* Which cells a tile's elements go to. A tile's cells are numbered in row-major order from `first`.
 * With groups, each has `group_cells` of its own, and steps in other groups are passed over. */
struct cell_map {
    axis_mask reduced;
    size_t first;
    int grouped;                     /* the axis, or NO_AXIS */
    const struct sequence *group_of; /* for each index along it, from `first_index` on */
    uint64_t first_index, first_group, groups;
    size_t group_cells;
    /* With a sparse map the cells are not just the tile's, but this box of the region's. */
    const struct sparse_map *sparse;
    const struct box *region;
    struct box cells;
};

/* The ranges of a tile whose steps are not passed over. With a null map that is the whole tile.
 * Set the first two members, and call step_ranges_next until it is false. */
struct step_ranges {
    const struct cell_map *map;
    struct box tile, range;
    bool started;
};

bool step_ranges_next(struct step_ranges *ranges);

/* The same for the parts of a slab of a range that each go to one group's cells. */
struct cell_runs {
    const struct cell_map *map;
    const struct box *tile, *slab;
    uint64_t done; /* indices along the grouped axis */
    struct axes axes;
    struct map_args mapped;    /* in place of those, with a sparse map */
    size_t offset, first_cell; /* of the run: in the slab's elements, and in the cells */
};

bool cell_runs_next(struct cell_runs *runs);

/* The arguments for the current run, from those for its slab. They point into `runs`, and lack the
 * accumulators. `table` is the sparse map's. */
struct kernel_args cell_run_arguments(struct cell_runs *runs, const struct kernel_args *slab,
                                      const void *table);
