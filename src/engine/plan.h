/* How a job's region is cut into tiles, within a memory budget. A pure function of its request, so
 * every rank comes to the same plan. */
#ifndef CUDIST_PLAN_H
#define CUDIST_PLAN_H

#include "src/core/box.h"
#include "src/core/error.h"

struct plan_request {
    struct box region;
    axis_mask reduced;                /* the axes of a reduction along axes */
    const struct box *input_chunk[2]; /* null where any box is as cheap to read as another */
    const struct box *output_chunk;   /* over the axes that are not reduced; null if contiguous */
    uint64_t item_bytes;              /* of the widest element */
    uint64_t tile_bytes;              /* the best size for a tile of one array */
    int ranks, lanes;

    /* A lane takes lane_bytes, plus element_bytes per element and cell_bytes per output cell of a
     * tile. A rank takes rank_bytes, plus panel_cell_bytes per cell that sums several tiles. */
    uint64_t lane_bytes, element_bytes, cell_bytes, rank_bytes, panel_cell_bytes;
    uint64_t budget;
};

/* A tile is cell k of `kept` crossed with cell j of `steps`. Without reduced axes, or where one
 * tile spans them, `steps` has one cell. */
struct plan {
    axis_mask reduced;
    struct grid kept, steps;
    uint64_t tile_elements, tile_cells; /* the most in one tile */
    int lanes;
    uint64_t panel_tiles; /* cells of `kept` whose running sums fit in memory together */
    bool split;           /* the ranks share out `steps` rather than `kept`, and combine */
};

/* Fails, naming the budget it needs, if not even one lane fits. */
bool plan_make(const struct plan_request *request, struct plan *plan, struct error *error);

struct box plan_tile(const struct plan *plan, uint64_t k, uint64_t j);

#endif
