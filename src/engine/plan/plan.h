/* How a job's region is cut into tiles, within a memory budget. A pure function of its request, so
 * every rank comes to the same plan. */
#pragma once

#include "kernels/common/program.h"
#include "src/core/box.h"
#include "src/core/text.h"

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

    /* A device has a launch of each worker, of at most `best_tile_elements` where a tile is read in
     * pieces, and a copy of the accumulators. Without a device the budget is UINT64_MAX. */
    uint64_t device_item_bytes, device_budget;
    bool device_decodes; /* so a band should leave it half of that budget */
};

/* A tile is box k of `kept` crossed with box j of `steps`. Without cells, or where one tile spans
 * the reduced axes, `steps` has one box. */
struct plan {
    axis_mask reduced;
    struct grid kept, steps;
    uint64_t *edges; /* of one of those, or null */
    /* Along mapped axes `kept` has the targets. If a box has only some, only the steps around their
     * sources count for it. */
    bool cuts_targets;

    /* With groups, `kept` has one index for each along their axis, and a box has `box_groups` of
     * them. Each of those has `tile_cells`. Without groups this is 1. */
    uint64_t box_groups;
    uint64_t tile_elements, tile_cells; /* the most in one tile */
    uint64_t buffer_elements;           /* if fewer than a tile's, it is read in pieces */
    uint64_t launch_elements;           /* the most that a device computes on at once */
    struct box stored;                  /* the most of a tile's result that is stored at once */
    int workers;

    /* Where cells span several tiles, they are taken a band at a time: so many boxes of `kept`. */
    uint64_t band_tiles;
    bool band_per_worker; /* each worker has a copy of the band to add to */
    bool split;           /* the ranks share out `steps` rather than `kept`, and combine */
    size_t cell_room;     /* for a job with counters, which its caller sets */
    size_t batch_bytes;   /* likewise, for a chunked output; see `struct sink_terms` */
    uint64_t spare_bytes; /* for recounting */
    uint64_t device_bytes;

    /* If the budgets make tiles cut the inputs' chunks: the options with which they would not,
     * as in "--memory 900M". Otherwise empty. */
    struct phrase wanted_budgets;
};

/* Fails, naming the budget it needs, if not even one worker fits. */
bool plan_make(const struct plan_request *request, struct plan *plan, struct error *error);
void plan_free(struct plan *plan);

struct box plan_tile(const struct plan *plan, uint64_t k, uint64_t j);

/* The same with another grid in place of the plan's `steps`. */
struct box plan_tile_among(const struct plan *plan, const struct grid *steps, uint64_t k,
                           uint64_t j);

/* The boxes in which the cells of a box of `kept` are stored. */
struct grid plan_stored_boxes(const struct plan *plan, const struct box *cells);
