#include "src/engine/plan.h"

#include "kernels/common/task.h"
#include "src/core/memory.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/param.h>

/* Rows of a contiguous file are read in pieces of this size before a tile grows in other ways. */
#define RUN_BYTES (128 * KIB)

/* A rank's threads do not share out tiles smaller than this. */
#define SMALL_TILE_BYTES (256 * KIB)

/* Keeps a packet of chunks within an MPI count. */
#define MAX_PACKET_BYTES (2 * GIB - 1)

/* Inputs with different chunks may be decoded this often, to keep more lanes busy. */
static const double ACCEPTED_REPEATS = 3;

struct planner {
    const struct plan_request *request;
    uint64_t floor[MAX_NDIM]; /* a tile's sides are multiples of these */
    uint64_t span[MAX_NDIM];  /* from the start of the first tile to the end of the last */
    struct box unit;          /* the smallest tile that cuts no chunk, as far as there is one */
    bool aligned;             /* there is one */
};

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void find_unit(struct planner *planner, int d, int output_axis)
{
    const struct plan_request *request = planner->request;
    bool stored = request->output_chunk && !axis_in(request->reduced, d);
    uint64_t floor = stored ? request->output_chunk->size[output_axis] : 1, unit = floor;
    for (int i = 0; i < 2; i++) {
        uint64_t side = request->input_chunk[i] ? request->input_chunk[i]->size[d] : 1;
        uint64_t multiple = saturated_product(unit / greatest_common_divisor(unit, side), side);
        unit = multiple <= 4 * MAX(unit, side) ? multiple : roundup(MAX(unit, side), floor);
    }
    /* Chunks of the output start with the region; chunks of the inputs start with the array. */
    uint64_t lead = floor > 1 ? 0 : request->region.start[d] % unit;
    planner->floor[d] = floor;
    planner->span[d] = roundup(MAX(lead + request->region.size[d], 1), floor);
    planner->unit.start[d] = request->region.start[d] - lead;
    planner->unit.size[d] = MIN(unit, planner->span[d]);
}

static struct planner planner_for(const struct plan_request *request)
{
    struct planner planner = {.request = request, .unit.ndim = request->region.ndim};
    for (int d = 0, output_axis = 0; d < request->region.ndim; d++) {
        find_unit(&planner, d, output_axis);
        output_axis += !axis_in(request->reduced, d);
    }
    const struct box *first = request->input_chunk[0], *second = request->input_chunk[1];
    planner.aligned = !first || !second || box_equal(first, second);
    return planner;
}

static uint64_t cells_of(const struct planner *planner, const struct box *tile)
{
    struct box cells = box_project(tile, tile, planner->request->reduced);
    return box_count(&cells);
}

static bool needs_panel(const struct planner *planner, const struct box *tile)
{
    const struct plan_request *request = planner->request;
    for (int d = 0; d < tile->ndim; d++)
        if (axis_in(request->reduced, d) &&
            (tile->size[d] < planner->span[d] || request->region.size[d] == 0))
            return true;
    return false;
}

/* With room for the running sums of one tile. */
static uint64_t bytes_needed(const struct planner *planner, const struct box *tile, int lanes)
{
    const struct plan_request *request = planner->request;
    uint64_t elements = box_count(tile), cells = cells_of(planner, tile);
    if (elements > MAX_TILE_ELEMENTS ||
        (request->output_chunk && cells * request->cell_bytes > MAX_PACKET_BYTES))
        return UINT64_MAX;
    uint64_t lane =
        request->lane_bytes + elements * request->element_bytes + cells * request->cell_bytes;
    uint64_t panel = needs_panel(planner, tile) ? cells * request->panel_cell_bytes : 0;
    return saturated_sum(saturated_product(lane, lanes), request->rank_bytes + panel);
}

static bool fits(const struct planner *planner, const struct box *tile, int lanes)
{
    return bytes_needed(planner, tile, lanes) <= planner->request->budget;
}

/* Halves the longest side until the tile fits. False if it never does. */
static bool shrink(const struct planner *planner, int lanes, struct box *tile)
{
    while (!fits(planner, tile, lanes)) {
        int longest = -1;
        for (int d = 0; d < tile->ndim; d++)
            if (tile->size[d] > planner->floor[d] &&
                (longest < 0 || tile->size[d] > tile->size[longest]))
                longest = d;
        if (longest < 0)
            return false;
        uint64_t floor = planner->floor[longest];
        tile->size[longest] = divide_up(tile->size[longest] / floor, 2) * floor;
    }
    return true;
}

/* Lengthens one side by whole multiples, to at most `limit` elements. */
static void lengthen(const struct planner *planner, int d, uint64_t limit, int lanes,
                     struct box *tile)
{
    assert(tile->size[d] > 0);
    uint64_t side = tile->size[d], pieces = divide_up(planner->span[d], side);
    uint64_t low = 1, high = MIN(pieces, limit / box_count(tile));
    while (low < high) {
        uint64_t middle = low + (high - low + 1) / 2;
        tile->size[d] = MIN(side * middle, planner->span[d]);
        if (fits(planner, tile, lanes))
            low = middle;
        else
            high = middle - 1;
    }
    /* The same number of tiles, but with no sliver at the end. */
    uint64_t even = divide_up(pieces, divide_up(pieces, low));
    tile->size[d] = MIN(side * even, planner->span[d]);
}

/* Small arrays get small tiles, so that every rank and thread has several. */
static uint64_t best_elements(const struct plan_request *request)
{
    uint64_t per_rank = MAX(box_count(&request->region) / request->ranks, 1);
    uint64_t per_lane = MAX(per_rank / request->lanes / 4, SMALL_TILE_BYTES / request->item_bytes);
    return MIN(MIN(per_rank, per_lane), request->tile_bytes / request->item_bytes);
}

/* From the innermost axis outwards, which keeps reads long. Along axes, the reduced ones come
 * first once reads are long enough, since each tile costs time per cell. */
static void grow(const struct planner *planner, int lanes, struct box *tile)
{
    const struct plan_request *request = planner->request;
    uint64_t best = best_elements(request), run = 1;
    assert(tile->ndim >= 0 && tile->ndim <= MAX_NDIM);
    for (int d = tile->ndim - 1; d >= 0 && request->reduced; d--) {
        if (axis_in(request->reduced, d))
            break;
        assert(tile->size[d] > 0);
        uint64_t others = box_count(tile) / tile->size[d] / run;
        lengthen(planner, d, MIN(best, others * (RUN_BYTES / request->item_bytes)), lanes, tile);
        if (tile->size[d] < planner->span[d])
            break;
        run *= tile->size[d];
    }
    for (int d = tile->ndim - 1; d >= 0; d--)
        if (axis_in(request->reduced, d))
            lengthen(planner, d, best, lanes, tile);
    for (int d = tile->ndim - 1; d >= 0; d--)
        lengthen(planner, d, best, lanes, tile);
}

/* About how many tiles touch each chunk, for the worse input. */
static double repeats(const struct planner *planner, const struct box *tile)
{
    double worst = 1;
    for (int i = 0; i < 2; i++) {
        const struct box *chunk = planner->request->input_chunk[i];
        double product = 1;
        for (int d = 0; chunk && d < tile->ndim; d++) {
            uint64_t side = chunk->size[d], step = tile->size[d];
            uint64_t shared =
                greatest_common_divisor(greatest_common_divisor(side, step), tile->start[d]);
            if (step < planner->span[d])
                product *=
                    1 + (double)(MIN(side, planner->span[d]) - MIN(shared, planner->span[d])) /
                            (double)step;
        }
        worst = MAX(worst, product);
    }
    return worst;
}

/* As many lanes as leave room for tiles that do not cut the chunks. If not even one lane does, the
 * number that decodes fastest. */
static bool choose_tile(const struct planner *planner, struct box *tile, int *lanes)
{
    double accepted = planner->aligned ? repeats(planner, &planner->unit) : ACCEPTED_REPEATS;
    double least_time = INFINITY;
    for (int count = planner->request->lanes; count > 0; count--) {
        struct box candidate = planner->unit;
        if (!shrink(planner, count, &candidate))
            continue;
        grow(planner, count, &candidate);
        double times = repeats(planner, &candidate);
        if (times <= accepted || times / count <= least_time) {
            least_time = times / count;
            *tile = candidate;
            *lanes = count;
        }
        if (times <= accepted)
            break;
    }
    return least_time < INFINITY;
}

/* The grid over the axes in `axes` alone. */
static struct grid grid_along(const struct box *region, const struct box *tile, axis_mask axes)
{
    struct box flat = *region;
    for (int d = 0; d < flat.ndim; d++)
        if (!axis_in(axes, d))
            flat.size[d] = 1;
    return grid_over(&flat, tile);
}

/* Owning cells leaves some ranks idle at the end; splitting sends every cell's sum to the root.
 * Take whichever is fewer bytes. */
static bool should_split(const struct planner *planner, const struct plan *plan)
{
    const struct plan_request *request = planner->request;
    if (plan->steps.count <= 1 || plan->kept.count == 0)
        return false;
    double tiles = (double)plan->kept.count;
    double idle_share =
        (double)divide_up(plan->kept.count, request->ranks) / tiles - 1.0 / request->ranks;
    double idle_bytes = idle_share * (double)(box_count(&request->region) * request->item_bytes);
    return tiles * (double)(plan->tile_cells * request->panel_cell_bytes) < idle_bytes;
}

static bool refuse(const struct planner *planner, struct error *error)
{
    struct box least = planner->unit;
    memcpy(least.size, planner->floor, sizeof least.size);
    uint64_t needed = bytes_needed(planner, &least, 1);
    if (needed == UINT64_MAX)
        return FAIL_USAGE(error, "the output's chunks are too large; use smaller --chunks");
    return FAIL(error,
                "one chunk does not fit in the memory budget; it needs --memory %" PRIu64 "M",
                divide_up(needed + needed / 16, MIB));
}

bool plan_make(const struct plan_request *request, struct plan *plan, struct error *error)
{
    struct planner planner = planner_for(request);
    struct box tile = {0};
    *plan = (struct plan){.reduced = request->reduced, .panel_tiles = 1};
    if (!choose_tile(&planner, &tile, &plan->lanes))
        return refuse(&planner, error);
    plan->kept = grid_along(&request->region, &tile, ~request->reduced);
    plan->steps = grid_along(&request->region, &tile, request->reduced);
    plan->tile_elements = box_count(&tile);
    plan->tile_cells = cells_of(&planner, &tile);
    if (needs_panel(&planner, &tile)) {
        uint64_t spare = request->budget - bytes_needed(&planner, &tile, plan->lanes);
        uint64_t more = spare / (plan->tile_cells * request->panel_cell_bytes);
        plan->panel_tiles = MAX(MIN(1 + more, plan->kept.count), 1);
    }
    plan->split = should_split(&planner, plan);
    return true;
}

struct box plan_tile(const struct plan *plan, uint64_t k, uint64_t j)
{
    struct box tile = grid_box(&plan->kept, k), step = grid_box(&plan->steps, j);
    for (int d = 0; d < tile.ndim; d++) {
        if (axis_in(plan->reduced, d)) {
            tile.start[d] = step.start[d];
            tile.size[d] = step.size[d];
        }
    }
    return tile;
}
