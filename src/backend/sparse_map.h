/* A sparse map on the host, for the whole of a region; kernels/common/sparse_map.h has the kinds.
 * Its cells along the mapped axes are its targets. They are counted from the region's start, as its
 * sources are. */
#pragma once

#include "kernels/common/sparse_map.h"
#include "src/core/box.h"
#include "src/core/buffer.h"

/* All zeros is no map. */
struct sparse_map {
    enum map_kind kind;
    axis_mask axes;             /* reduced ones, which have the targets in place of one cell */
    uint64_t targets[MAX_NDIM]; /* along each of those */
    uint64_t block[MAX_NDIM];
    struct buffer table; /* the labels, the edges or the links */
    /* For labels and bins. */
    uint32_t table_items;
    uint64_t missing_key;
    struct even_bins even;
    /* For links. The second of each pair of axes may be NO_AXIS. */
    int source_axis[2], target_axis[2];
    struct link_list list[2];
    uint64_t entries[2]; /* of those */
    bool is_separable;   /* each list is for one axis */
    uint64_t most_links; /* of one target */
    double
        share_doubt; /* by how much rounded coordinates may change a share of a target's weight */
};

/* True if a box of targets takes its sources from a part of the region that is about as small. */
static inline bool sparse_map_is_local(const struct sparse_map *map)
{
    return map->kind == MAP_BLOCKS || map->is_separable;
}

/* A box around the elements that go into a box of cells, along the reduced axes. It may be empty.
 */
struct box sparse_map_sources(const struct sparse_map *map, const struct box *region,
                              const struct box *cells);

/* Where a launch lies. `part` is what it takes of an array that is stored as `slab`. It adds to
 * cells that are stored as `cells`, and holds no element of a block whose cell is not among those.
 */
struct map_launch {
    const struct box *region, *slab, *part, *cells;
    axis_mask reduced;
};

/* Sets all of the arguments but the table. Gives the cell from which the launch counts its own. */
uint64_t sparse_map_arguments(const struct sparse_map *map, const struct map_launch *launch,
                              struct map_args *args);
