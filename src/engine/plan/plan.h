/* How a job's region is cut into tiles, within a memory budget. A pure function of its request, so
 * every rank comes to the same plan. */
#pragma once

#include "src/core/text.h"
#include "src/engine/plan/plan_request.h"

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

    double decodes; /* about how many tiles meet each chunk */

    /* If the budgets make tiles cut the inputs' chunks: the options with which they would not,
     * as in "--memory 900M". Otherwise empty. */
    struct phrase wanted_budgets;
};

/* Fails, naming the budget it needs, if not even one worker fits. */
bool plan_make(const struct plan_request *request, struct plan *plan, struct error *error);

/* Leaves it zeroed. */
void plan_free(struct plan *plan);

struct box plan_tile(const struct plan *plan, uint64_t k, uint64_t j);

/* The same with another grid in place of the plan's `steps`. */
struct box plan_tile_among(const struct plan *plan, const struct grid *steps, uint64_t k,
                           uint64_t j);

/* The boxes in which the cells of a box of `kept` are stored. */
struct grid plan_stored_boxes(const struct plan *plan, const struct box *cells);
