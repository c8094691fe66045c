/* What the planner is told of a job. */
#pragma once

#include "kernels/common/program.h"
#include "src/core/box.h"
#include "src/core/budget.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): order is by topic. */
struct plan_request {
    struct box region;
    axis_mask reduced;                             /* of a job that has cells */
    const struct box *input_chunk[MAX_ARRAYS + 1]; /* of those that have any, up to a null */
    const struct box *output_chunk; /* with length 1 on the reduced axes; null if contiguous */
    bool whole_tiles;    /* reading a tile in pieces would decode a chunk again, even in order */
    bool has_runs;       /* tiles are read or written with a system call for each run */
    uint64_t item_bytes; /* of the widest element */
    int ranks, workers;
    bool always_band; /* even where one tile spans the reduced axes */

    /* Unless `cuts` is null, the first input's chunks start at these addresses along one axis,
     * rising. None is longer there than `input_chunk` says. */
    const uint64_t *cuts;
    size_t cut_count;
    int cut_axis;

    /* Unless `groups` is 0, a reduced axis has cells for so many groups. Where they `alternate`,
     * the steps of one chunk may belong to any. */
    uint64_t groups;
    int grouped;
    bool groups_alternate;
    uint64_t groups_met;   /* about so many by one chunk of the input */
    uint64_t chunk_groups; /* in one chunk of the output, so that they must be in one band; or 0 */

    /* A sparse map gives some of the reduced axes several cells, its targets. The two boxes have
     * their number, and how many of them must be stored together. Along other axes they have 1. */
    axis_mask mapped;
    struct box targets, target_chunk;
    bool map_is_local; /* see sparse_map_is_local */
    axis_mask spanned; /* a part of these axes takes as long to compute on as all */

    /* What suits the back end. */
    uint64_t best_tile_elements, best_buffer_elements, best_tile_cells, best_tile_steps;
    bool keeps_bands_small; /* those of a map */

    /* The memory of a rank, and of each worker, whatever the tiles are. */
    uint64_t rank_bytes, worker_bytes;
    /* The memory per element of a worker's buffer, per element that it stores at once, and per
     * cell of accumulators. The last is 0 for a job without cells. */
    uint64_t buffer_item_bytes, stored_item_bytes, cell_bytes;
    uint64_t budget;
    struct withheld withheld;

    /* A device has a launch of each worker, of at most `best_tile_elements` where a tile is read in
     * pieces, and a copy of the accumulators. Without a device the budget is UINT64_MAX. */
    uint64_t device_item_bytes, device_budget;
    bool device_decodes; /* so a band should leave it half of that budget */
};
