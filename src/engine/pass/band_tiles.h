/* The tiles of a band, and the cells that they add to. A band is some boxes of the plan's `kept`.
 * Its accumulators are runs of `tile_cells`: one for each box, or for each group of each box. */
#pragma once

#include "src/backend/axes.h"
#include "src/engine/plan/plan.h"
#include "src/query/query.h"

struct band_tiles {
    const struct query *query;
    const struct plan *plan;
    uint64_t first, boxes;
    uint64_t count, runs;

    /* Null unless a box has only some of the groups or of a map's targets. Then only the tiles that
     * have steps of its cells count. */
    uint64_t *listed;
    uint64_t *steps; /* of each run's cells; null without groups */
};

/* For the tiles of one box of `kept`, whose accumulators come first. */
struct cell_map cell_map_of(const struct query *query, const struct plan *plan, uint64_t k);

struct band_tiles band_tiles_of(const struct query *query, const struct plan *plan, uint64_t first,
                                uint64_t boxes);
void band_tiles_free(struct band_tiles *tiles);

struct box band_tile(const struct band_tiles *tiles, uint64_t index, struct cell_map *map);

/* The cells of a run, within query_cells. A run past the last group has none. */
struct box band_cells(const struct band_tiles *tiles, uint64_t run);
