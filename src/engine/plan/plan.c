/* The planner starts from the smallest tile that cuts no chunk, shrinks it if it does not fit, and
 * then grows it while that pays. */
#include "src/engine/plan/plan.h"

#include "src/core/budget.h"
#include "src/core/memory.h"
#include "src/core/sorted.h"
#include "src/engine/plan/targets.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* A system call costs as much as copying some 4 KiB. With runs of the first size it is still felt,
 * but no longer rules; with the second it is lost in the copy. */
#define SHORT_RUN_BYTES (8 * KIB)
#define LONG_RUN_BYTES (128 * KIB)

/* A rank's workers do not share out tiles smaller than this. */
#define SMALL_TILE_BYTES (256 * KIB)

/* A worker's totals on a device, and the padding of its arrays. */
#define DEVICE_WORKER_BYTES (16 * KIB)

/* Keeps the size of any of an output's chunks within 32 bits. */
#define MAX_STORED_BYTES (2 * GIB - 1)

enum {
    STORED_CELLS = 1 << 16,         /* cells are stored in boxes of about so many */
    MANY_GROUPS = 16,               /* in one chunk */
    SMALL_BAND_CELLS = 1 << 16,     /* workers that shared so few would wait for each other */
    LEAST_PIECE_ELEMENTS = 1 << 12, /* pieces shrink so far before a job is refused */

};

/* Inputs with different chunks may be decoded this often, to keep more workers busy. */
static const double ACCEPTED_DECODES = 3;

struct planner {
    const struct plan_request *request;
    uint64_t floor[MAX_NDIM]; /* the output's chunk: a tile's sides are multiples of these */
    uint64_t span[MAX_NDIM];  /* from the start of the first tile to the end of the last */
    struct box unit;          /* the smallest tile that cuts no chunk, as far as there is one */
    bool aligned;             /* there is one */
    bool whole_tiles;         /* no tile is read in pieces */
    uint64_t piece_elements;  /* the buffer's size for a tile that is */
    struct box targets;       /* of a sparse map, that a tile adds to */
    bool shares_targets;      /* so the workers need a band */
};

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* A side that cuts no chunk is a common multiple of theirs. Where the least is more than four times
 * the longest, as for 100 and 101, the longest serves, and some chunks are decoded twice. */
static void find_unit(struct planner *planner, int d)
{
    const struct plan_request *request = planner->request;
    uint64_t floor = request->output_chunk ? request->output_chunk->size[d] : 1, unit = floor;
    for (int i = 0; request->input_chunk[i]; i++) {
        uint64_t side = request->input_chunk[i]->size[d];
        uint64_t multiple = saturated_product(unit / (uint64_t)common_divisor(unit, side), side);
        unit = multiple <= 4 * MAX(unit, side) ? multiple : roundup(MAX(unit, side), floor);
    }
    /* Chunks of the output start with the region; chunks of the inputs start with the array. */
    uint64_t skipped = floor > 1 ? 0 : request->region.start[d] % unit;
    planner->floor[d] = floor;
    planner->span[d] = roundup(MAX(skipped + request->region.size[d], 1), floor);
    planner->unit.start[d] = request->region.start[d] - skipped;
    planner->unit.size[d] =
        axis_in(request->spanned, d) ? planner->span[d] : MIN(unit, planner->span[d]);
}

static struct planner planner_for(const struct plan_request *request)
{
    struct planner planner = {.request = request,
                              .whole_tiles = request->whole_tiles,
                              .piece_elements = request->best_buffer_elements,
                              .unit.ndim = request->region.ndim};
    for (int d = 0; d < request->region.ndim; d++)
        find_unit(&planner, d);
    planner.aligned = true;
    for (int i = 0; request->input_chunk[i]; i++)
        planner.aligned &= box_equal(request->input_chunk[0], request->input_chunk[i]);
    return planner;
}

static struct box cell_box(const struct planner *planner, const struct box *tile)
{
    struct box cells = box_flatten(tile, planner->request->reduced);
    for (int d = 0; d < cells.ndim; d++)
        if (axis_in(planner->request->mapped, d))
            cells.size[d] = planner->targets.size[d];
    return cells;
}

static uint64_t cells_of(const struct planner *planner, const struct box *tile)
{
    const struct box cells = cell_box(planner, tile);
    return box_count(&cells);
}

/* True if a cell's steps are not those of exactly one tile. */
static bool needs_band(const struct planner *planner, const struct box *tile)
{
    const struct plan_request *request = planner->request;
    for (int d = 0; d < tile->ndim; d++)
        if (axis_in(request->reduced, d) &&
            (tile->size[d] < planner->span[d] || request->region.size[d] == 0))
            return true;
    return request->groups > 0 || request->always_band || planner->shares_targets;
}

/* A worker holds one decoded chunk of each input. Pieces follow the tile's row-major order, which
 * comes back to a chunk only if chunks lie side by side within an axis that is more than 1 thick.
 */
static bool suits_pieces(const struct planner *planner, const struct box *tile)
{
    for (int i = 0; planner->request->input_chunk[i]; i++) {
        const struct box *chunk = planner->request->input_chunk[i];
        bool thick = false;
        for (int d = 0; d < tile->ndim; d++) {
            bool several =
                tile->size[d] == planner->span[d]
                    ? tile->start[d] % chunk->size[d] + tile->size[d] > chunk->size[d]
                    : chunk->size[d] % tile->size[d] != 0 || tile->start[d] % tile->size[d] != 0;
            if (thick && several)
                return false;
            thick |= MIN(tile->size[d], chunk->size[d]) > 1;
        }
    }
    return !planner->whole_tiles;
}

static uint64_t buffer_elements(const struct planner *planner, const struct box *tile)
{
    uint64_t elements = box_count(tile);
    return suits_pieces(planner, tile) ? MIN(elements, planner->piece_elements) : elements;
}

/* A whole tile of elements, or a slab of its cells that consists of the output's chunks. */
static struct box stored_box(const struct planner *planner, const struct box *tile)
{
    if (planner->request->cell_bytes == 0)
        return *tile;
    const struct plan_request *request = planner->request;
    struct box chunks = cell_box(planner, tile);
    uint64_t limit = STORED_CELLS, side[MAX_NDIM] = {0};
    for (int d = 0; d < chunks.ndim; d++) {
        side[d] = axis_in(request->mapped, d) ? request->target_chunk.size[d] : planner->floor[d];
        assert(side[d] > 0);
        chunks.size[d] = divide_up(chunks.size[d], side[d]);
        limit /= side[d];
    }
    struct box stored = grid_of_slabs(&chunks, MAX(limit, 1)).first;
    for (int d = 0; d < stored.ndim; d++)
        stored.size[d] *= side[d];
    return stored;
}

static uint64_t least_groups(const struct plan_request *request)
{
    return MAX(request->chunk_groups, 1);
}

/* For one tile: once if the workers share a band, and otherwise for each. */
static uint64_t accumulator_bytes(const struct planner *planner, const struct box *tile,
                                  int workers)
{
    return cells_of(planner, tile) * planner->request->cell_bytes * least_groups(planner->request) *
           (needs_band(planner, tile) ? 1 : workers);
}

static uint64_t launch_elements(const struct planner *planner, const struct box *tile)
{
    return MAX(MIN(box_count(tile), planner->request->best_tile_elements),
               buffer_elements(planner, tile));
}

static uint64_t device_bytes_needed(const struct planner *planner, const struct box *tile,
                                    int workers)
{
    const struct plan_request *request = planner->request;
    const uint64_t launch = launch_elements(planner, tile);
    return (launch * request->device_item_bytes + DEVICE_WORKER_BYTES) * workers +
           accumulator_bytes(planner, tile, workers);
}

static uint64_t bytes_needed(const struct planner *planner, const struct box *tile, int workers)
{
    const struct plan_request *request = planner->request;
    if (box_count(tile) > MAX_LAUNCH_ELEMENTS)
        return UINT64_MAX;
    const struct box stored = stored_box(planner, tile);
    uint64_t stored_bytes = box_count(&stored) * request->stored_item_bytes;
    if (request->output_chunk && stored_bytes > MAX_STORED_BYTES)
        return UINT64_MAX;
    uint64_t worker = request->worker_bytes + stored_bytes +
                      buffer_elements(planner, tile) * request->buffer_item_bytes;
    return saturated_sum(saturated_product(worker, workers),
                         request->rank_bytes + accumulator_bytes(planner, tile, workers));
}

static uint64_t usable_budget(const struct plan_request *request)
{
    return request->budget -
           (request->cell_bytes > 0 ? budget_share(request->budget, SHARE_RECOUNT) : 0);
}

static bool fits(const struct planner *planner, const struct box *tile, int workers)
{
    return bytes_needed(planner, tile, workers) <= usable_budget(planner->request) &&
           device_bytes_needed(planner, tile, workers) <= planner->request->device_budget;
}

/* About how many tiles touch each chunk, for the worse input. Along one axis, the tiles' edges fall
 * on multiples of `common` within a chunk. There are side / common - 1 such addresses strictly
 * inside it, each is an edge for one chunk in step / common, and each edge adds a tile. */
static double decodes(const struct planner *planner, const struct box *tile)
{
    double worst = 1;
    for (int i = 0; planner->request->input_chunk[i]; i++) {
        const struct box *chunk = planner->request->input_chunk[i];
        double product = 1;
        for (int d = 0; d < tile->ndim; d++) {
            uint64_t side = chunk->size[d], step = tile->size[d], span = planner->span[d];
            uint64_t common = (uint64_t)common_divisor(common_divisor(side, step), tile->start[d]);
            double tiles = 1 + (double)(MIN(side, span) - MIN(common, span)) / (double)step;
            product *= fmin(tiles, (double)divide_up(span, step));
        }
        worst = MAX(worst, product);
    }
    return worst;
}

/* Halves sides until the tile fits, and is false if it never does. Of those that save memory it
 * takes the one that adds the fewest decodes, and of near equals the outermost, for long runs. */
static bool shrink(const struct planner *planner, int workers, struct box *tile)
{
    while (!fits(planner, tile, workers)) {
        const uint64_t bytes = bytes_needed(planner, tile, workers);
        struct box best = *tile;
        double least = INFINITY;
        for (int d = 0; d < tile->ndim; d++) {
            struct box half = *tile;
            half.size[d] = divide_up(tile->size[d] / planner->floor[d], 2) * planner->floor[d];
            bool saves = bytes == UINT64_MAX || bytes_needed(planner, &half, workers) < bytes;
            double cost = decodes(planner, &half) * (saves ? 1 : 1e6);
            if (half.size[d] < tile->size[d] && cost < 0.9 * least) {
                least = cost;
                best = half;
            }
        }
        if (least == INFINITY)
            return false;
        *tile = best;
    }
    return true;
}

/* How far a tile may grow. */
struct limits {
    int workers;
    uint64_t elements, cells;
    uint64_t whole_elements; /* for a tile that cannot be read in pieces */
};

static bool within(const struct planner *planner, const struct limits *limits,
                   const struct box *tile)
{
    return fits(planner, tile, limits->workers) &&
           (box_count(tile) <= limits->whole_elements || suits_pieces(planner, tile));
}

/* Lengthens one side by a whole factor of at most `most`. */
static void lengthen(const struct planner *planner, const struct limits *limits, int d,
                     uint64_t most, struct box *tile)
{
    assert(tile->size[d] > 0);
    const uint64_t side = tile->size[d], sides = divide_up(planner->span[d], side);
    assert(sides > 0);
    uint64_t low = 1, high = MIN(MIN(sides, most), limits->elements / box_count(tile));
    if (!axis_in(planner->request->reduced, d))
        high = MIN(high, limits->cells / cells_of(planner, tile));
    while (low < high) {
        uint64_t middle = low + (high - low + 1) / 2;
        tile->size[d] = MIN(side * middle, planner->span[d]);
        if (within(planner, limits, tile))
            low = middle;
        else
            high = middle - 1;
    }
    /* The same number of tiles, but with no sliver at the end. */
    tile->size[d] = MIN(side * divide_up(sides, divide_up(sides, low)), planner->span[d]);
    if (!fits(planner, tile, limits->workers))
        tile->size[d] = MIN(side * low, planner->span[d]);
}

/* Lengthens the last axes until the tile's runs in a contiguous array have about `run_bytes`. */
static void lengthen_runs(const struct planner *planner, const struct limits *limits,
                          uint64_t run_bytes, struct box *tile)
{
    uint64_t run = planner->request->item_bytes;
    for (int d = tile->ndim - 1; d >= 0; d--) {
        lengthen(planner, limits, d, divide_up(run_bytes, run * tile->size[d]), tile);
        if (tile->size[d] < planner->span[d])
            break;
        run *= tile->size[d];
    }
}

/* Small arrays get small tiles, so that every rank and worker has several. The workers end up to a
 * tile apart, and a tile takes far longer if it has to be decoded, so then there are more. */
static uint64_t best_elements(const struct plan_request *request)
{
    uint64_t tiles_each = request->input_chunk[0] ? 32 : 4;
    uint64_t per_rank = MAX(box_count(&request->region) / request->ranks, 1);
    uint64_t shared_out =
        MAX(per_rank / request->workers / tiles_each, SMALL_TILE_BYTES / request->item_bytes);
    return MIN(MIN(per_rank, shared_out), request->best_tile_elements);
}

/* A tile's part in each group is computed and written by itself. So where a chunk meets many
 * groups, tiles need long runs as well, as far as there is room for the cells of all those. */
static void lengthen_for_groups(const struct planner *planner, int workers, struct box *tile)
{
    const struct plan_request *request = planner->request;
    if (request->groups_met < MANY_GROUPS || request->cell_bytes == 0)
        return;
    const uint64_t budget =
                       budget_share(MIN(request->budget, request->device_budget), SHARE_GROUPS),
                   elements = MIN(box_count(&request->region) / request->ranks / workers / 4,
                                  budget / workers / request->item_bytes);
    const struct limits limits = {workers, elements,
                                  budget / request->groups_met / request->cell_bytes, UINT64_MAX};
    if (elements > box_count(tile) && limits.cells > cells_of(planner, tile))
        lengthen_runs(planner, &limits, SHORT_RUN_BYTES, tile);
}

/* Long runs come first. Next are the reduced axes, since each tile costs time per cell, and then
 * the others from the innermost outwards. */
static void grow(const struct planner *planner, int workers, struct box *tile)
{
    const struct plan_request *request = planner->request;
    const uint64_t best = best_elements(request), any = UINT64_MAX;
    const bool has_cells = request->cell_bytes > 0;
    const struct limits for_runs = {workers, MAX(box_count(&request->region) / request->ranks, 1),
                                    any, any};

    const struct limits usual = {workers, best, has_cells ? request->best_tile_cells : any,
                                 has_cells ? best : 2 * request->best_buffer_elements};
    assert(tile->ndim >= 0 && tile->ndim <= MAX_NDIM);
    lengthen_for_groups(planner, workers, tile);
    if (request->has_runs)
        lengthen_runs(planner, &for_runs, SHORT_RUN_BYTES, tile);

    if (has_cells && !request->input_chunk[0])
        lengthen_runs(planner, &usual, LONG_RUN_BYTES, tile);
    for (int d = tile->ndim - 1; d >= 0; d--)
        if (axis_in(request->reduced, d))
            lengthen(planner, &usual, d, any, tile);
    for (int d = tile->ndim - 1; d >= 0; d--)
        lengthen(planner, &usual, d, any, tile);
}

/* The cells that a box of `kept` has for each of a map's targets count against the room for those,
 * unless cutting the targets would only repeat the work. */
static void choose_targets(struct planner *planner)
{
    const struct plan_request *request = planner->request;
    const struct box kept = box_flatten(&planner->unit, request->reduced);
    const uint64_t least_kept = request->map_is_local   ? box_count(&kept)
                                : request->output_chunk ? box_count(request->output_chunk)
                                                        : 1;
    const uint64_t budget = MIN(request->budget - MIN(request->rank_bytes, request->budget),
                                request->device_budget),
                   room = budget_share(budget, SHARE_TARGETS) / request->cell_bytes /
                          least_groups(request);
    planner->targets = targets_of_a_box(request, best_elements(request), room / least_kept);
    planner->shares_targets = !box_equal(&planner->targets, &request->targets) ||
                              box_count(&request->targets) > room / request->workers;
}

static double accepted_decodes(const struct planner *planner)
{
    double of_unit = decodes(planner, &planner->unit);
    return planner->aligned ? of_unit : MAX(of_unit, ACCEPTED_DECODES);
}

/* As many workers as leave room for tiles that do not cut the chunks. If not even one does, the
 * number that decodes fastest. */
static bool choose_tile(const struct planner *planner, struct box *tile, int *workers)
{
    double accepted = accepted_decodes(planner), least_time = INFINITY;
    for (int count = planner->request->workers; count > 0; count--) {
        struct box candidate = planner->unit;
        if (!shrink(planner, count, &candidate))
            continue;
        grow(planner, count, &candidate);
        double times = decodes(planner, &candidate);
        if (times <= accepted || times / count < least_time) {
            least_time = times / count;
            *tile = candidate;
            *workers = count;
        }
        if (times <= accepted)
            break;
    }
    return least_time < INFINITY;
}

/* The pieces of a large frame have one step each, so every element sends its cell's accumulators to
 * the cache and back. Where the back end asks for it and memory allows, a worker instead decodes a
 * stack of frames and adds them together. This takes the stack with which the last worker ends
 * soonest, counting a tile's accumulators as one more frame. */
static void stack_frames(struct planner *planner, int workers, struct box *tile)
{
    const struct plan_request *request = planner->request;
    const uint64_t cells = cells_of(planner, tile);
    if (!request->input_chunk[0] || !needs_band(planner, tile) || request->mapped ||
        cells <= request->best_buffer_elements)
        return;
    const uint64_t frames = box_count(&request->region) / request->ranks / cells;
    const struct box start = *tile;
    uint64_t least_time = 2 * divide_up(frames, workers);
    struct planner whole = *planner;
    whole.whole_tiles = true;
    for (uint64_t most = 2; most <= request->best_tile_steps; most++) {
        const struct limits limits = {workers, most * cells, cells, most * cells};
        struct box stacked = start;
        for (int d = 0; d < stacked.ndim; d++)
            if (axis_in(request->reduced, d))
                stacked.size[d] = MIN(stacked.size[d], whole.unit.size[d]);
        for (int d = stacked.ndim - 1; d >= 0; d--)
            if (axis_in(request->reduced, d))
                lengthen(&whole, &limits, d, UINT64_MAX, &stacked);
        uint64_t stack = MAX(box_count(&stacked) / cells, 1);
        uint64_t time = divide_up(divide_up(frames, stack), workers) * (stack + 1);
        if (stack <= most && time < least_time && fits(&whole, &stacked, workers)) {
            least_time = time;
            *planner = whole;
            *tile = stacked;
        }
    }
}

/* The value of an option that gives the stage so many bytes. */
static uint64_t mib_to_give(uint64_t bytes, double withheld)
{
    return divide_up(bytes + (uint64_t)((double)bytes * withheld), MIB);
}

static uint64_t memory_to_give(const struct plan_request *request, uint64_t needed)
{
    return mib_to_give(budget_leaving(needed), request->withheld.memory);
}

/* The options that raise the budgets which are too small for a tile. Empty if none would do. */
static struct phrase budgets_for(const struct planner *planner, const struct box *tile, int workers)
{
    const uint64_t needed = bytes_needed(planner, tile, workers);
    const uint64_t on_device = device_bytes_needed(planner, tile, workers);
    struct phrase options = {""};
    if (needed < UINT64_MAX && needed > usable_budget(planner->request))
        text_append(options.text, sizeof options.text, "--memory %" PRIu64 "M",
                    memory_to_give(planner->request, needed));
    if (needed < UINT64_MAX && on_device > planner->request->device_budget)
        text_append(options.text, sizeof options.text, "%s--device-memory %" PRIu64 "M",
                    *options.text ? " " : "",
                    mib_to_give(on_device, planner->request->withheld.device_memory));
    return options;
}

static void note_repeated_decodes(const struct planner *planner, const struct box *tile,
                                  struct plan *plan)
{
    const struct plan_request *request = planner->request;
    uint64_t units = grid_over(&request->region, &planner->unit).count;
    if (units > 0 && decodes(planner, tile) > accepted_decodes(planner))
        plan->wanted_budgets =
            budgets_for(planner, &planner->unit, (int)MIN((uint64_t)request->workers, units));
}

static void note_cut_targets(const struct planner *planner, struct plan *plan)
{
    const struct plan_request *request = planner->request;
    struct planner roomy = *planner;
    roomy.targets = targets_of_a_box(request, best_elements(request), UINT64_MAX);
    roomy.shares_targets = true;
    const uint64_t needed =
        saturated_product(bytes_needed(&roomy, &planner->unit, plan->workers), 2);
    if (!box_equal(&roomy.targets, &planner->targets) && needed < MAX_ARRAY_BYTES)
        text_append(plan->wanted_budgets.text, sizeof plan->wanted_budgets.text,
                    "--memory %" PRIu64 "M%s", memory_to_give(request, needed),
                    request->device_budget < needed ? " and as much --device-memory" : "");
}

/* If each rank owns boxes of `kept`, the last to finish has ceil(boxes / ranks) of them, which is
 * more than its share of the input. Splitting has no such excess, but sends every cell's
 * accumulators to rank 0. Take whichever is fewer bytes. */
static bool should_split(const struct plan_request *request, const struct plan *plan)
{
    if (plan->steps.count <= 1 || plan->kept.count == 0)
        return false;
    double boxes = (double)plan->kept.count;
    double excess =
        (double)divide_up(plan->kept.count, request->ranks) / boxes - 1.0 / request->ranks;
    double excess_bytes = excess * (double)(box_count(&request->region) * request->item_bytes);
    return boxes * (double)(plan->box_groups * plan->tile_cells * request->cell_bytes) <
           excess_bytes;
}

/* A box takes all the groups that fit, since a chunk is decoded for each box that has any of its
 * steps. But where chunks do not mix the groups, ranks can share those out. */
static void add_groups(const struct plan_request *request, uint64_t fitting, struct plan *plan)
{
    const int d = request->grouped;
    struct box all = plan->kept.region, box = plan->kept.first;
    uint64_t most = MIN(fitting, roundup(request->groups, least_groups(request)));
    if (!request->groups_alternate && request->ranks > 1 &&
        plan->kept.count < 4 * (uint64_t)request->ranks)
        most = MIN(most, MAX(request->groups / request->ranks / 4, 1));
    const uint64_t least = least_groups(request), chunks = divide_up(request->groups, least);
    plan->box_groups = least * divide_up(chunks, divide_up(chunks, MAX(most / least, 1)));
    all.size[d] = request->groups;
    box.start[d] = all.start[d];
    box.size[d] = plan->box_groups;
    const struct grid before = plan->kept;
    plan->kept = grid_over(&all, &box);
    if (before.edges)
        grid_set_edges(&plan->kept, before.uneven_axis, before.edges,
                       before.along[before.uneven_axis]);
    if (request->groups_alternate && plan->box_groups < request->groups &&
        fitting < request->groups && !*plan->wanted_budgets.text)
        text_append(
            plan->wanted_budgets.text, sizeof plan->wanted_budgets.text, "--memory %" PRIu64 "M",
            memory_to_give(request, request->budget + (request->groups - fitting) *
                                                          plan->tile_cells * request->cell_bytes));
}

/* Tiles end where chunks do, as far on as their side allows. An output's chunks come first. */
static void follow_cuts(const struct planner *planner, const struct box *tile, struct plan *plan)
{
    const struct plan_request *request = planner->request;
    const int d = request->cut_axis;
    const uint64_t end = request->region.start[d] + request->region.size[d];
    uint64_t boxes = 0;
    if (!request->cuts || planner->floor[d] > 1 || box_count(&request->region) == 0)
        return;
    for (uint64_t at = request->region.start[d];; boxes++) {
        plan->edges = array_with_room(plan->edges, boxes, sizeof at);
        plan->edges[boxes] = at;
        if (at == end)
            break;
        const size_t before = count_up_to(request->cuts, request->cut_count, at + tile->size[d]);
        at = at + tile->size[d] >= end                      ? end
             : before > 0 && request->cuts[before - 1] > at ? request->cuts[before - 1]
                                                            : at + tile->size[d];
    }
    grid_set_edges(axis_in(plan->reduced, d) ? &plan->steps : &plan->kept, d, plan->edges, boxes);
}

/* Spends what the tiles leave of the budget on the band, and on copies of it if it is small. */
static void plan_band(const struct plan_request *request, uint64_t *spare, struct plan *plan)
{
    const uint64_t group_bytes = plan->tile_cells * request->cell_bytes;
    const uint64_t on_device = request->device_decodes
                                   ? budget_share(request->device_budget, SHARE_BESIDE_SLOTS)
                                   : request->device_budget;
    const uint64_t fitting =
        least_groups(request) +
        MIN(*spare, on_device - MIN(plan->device_bytes, on_device)) / group_bytes;
    if (request->groups > 0)
        add_groups(request, fitting, plan);
    const uint64_t tile_bytes = plan->box_groups * group_bytes;
    plan->split = should_split(request, plan);
    uint64_t own_tiles = divide_up(plan->kept.count, plan->split ? 1 : request->ranks);
    plan->band_tiles = MAX(MIN(fitting / plan->box_groups, own_tiles), 1);
    /* Keys send a worker all over its box, so then it needs a copy, and else just a box of its own.
     */
    const bool needs_copies =
        request->keeps_bands_small && !request->map_is_local && !request->spanned;
    if (request->keeps_bands_small)
        plan->band_tiles =
            MIN(plan->band_tiles, MAX(SMALL_BAND_CELLS / (plan->box_groups * plan->tile_cells),
                                      needs_copies ? 1 : 4 * (uint64_t)plan->workers));
    const uint64_t more = plan->band_tiles * tile_bytes - least_groups(request) * group_bytes;
    plan->device_bytes += more;
    *spare -= more;
    uint64_t copies = plan->workers * plan->band_tiles * tile_bytes;
    plan->band_per_worker =
        plan->workers > 1 && copies <= *spare &&
        (needs_copies ||
         plan->band_tiles * plan->box_groups * plan->tile_cells <= SMALL_BAND_CELLS);
    *spare -= plan->band_per_worker ? copies : 0;
}

static bool refuse(const struct planner *planner, struct error *error)
{
    struct box least = planner->unit;
    memcpy(least.size, planner->floor, sizeof least.size);
    const struct phrase options = budgets_for(planner, &least, 1);
    if (!*options.text)
        return FAIL_USAGE(error, "the output's chunks are too large; use smaller --chunks");
    return FAIL(error, "one chunk does not fit in the memory budget; it needs %s", options.text);
}

bool plan_make(const struct plan_request *request, struct plan *plan, struct error *error)
{
    struct planner planner = planner_for(request);
    struct box kept = box_flatten(&request->region, request->reduced);
    const struct box steps = box_flatten(&request->region, ~request->reduced);
    struct box tile = {0};
    *plan = (struct plan){.reduced = request->reduced, .box_groups = 1};
    if (request->mapped)
        choose_targets(&planner);
    while (!choose_tile(&planner, &tile, &plan->workers)) {
        if (planner.piece_elements > LEAST_PIECE_ELEMENTS)
            planner.piece_elements /= 2;
        else if (request->mapped && targets_halve(request, &planner.targets))
            planner.shares_targets = true;
        else
            return refuse(&planner, error);
    }
    stack_frames(&planner, plan->workers, &tile);
    struct box box = tile;
    for (int d = 0; d < kept.ndim; d++) {
        if (axis_in(request->mapped, d)) {
            kept.size[d] = request->targets.size[d];
            box.start[d] = kept.start[d];
            box.size[d] = planner.targets.size[d];
        }
    }
    plan->cuts_targets = request->mapped && !box_equal(&planner.targets, &request->targets);
    plan->kept = grid_over(&kept, &box);
    plan->steps = grid_over(&steps, &tile);
    follow_cuts(&planner, &tile, plan);
    plan->tile_elements = box_count(&tile);
    plan->tile_cells = cells_of(&planner, &tile);
    plan->buffer_elements = buffer_elements(&planner, &tile);
    plan->launch_elements = launch_elements(&planner, &tile);
    plan->stored = stored_box(&planner, &tile);
    plan->decodes = decodes(&planner, &tile);
    note_repeated_decodes(&planner, &tile, plan);
    if (plan->cuts_targets && !*plan->wanted_budgets.text)
        note_cut_targets(&planner, plan);
    uint64_t spare = usable_budget(request) - bytes_needed(&planner, &tile, plan->workers);
    plan->device_bytes = device_bytes_needed(&planner, &tile, plan->workers);
    if (needs_band(&planner, &tile))
        plan_band(request, &spare, plan);
    plan->spare_bytes = spare + request->budget - usable_budget(request);
    return true;
}

void plan_free(struct plan *plan)
{
    free(plan->edges);
    *plan = (struct plan){0};
}

struct box plan_tile(const struct plan *plan, uint64_t k, uint64_t j)
{
    return plan_tile_among(plan, &plan->steps, k, j);
}

struct box plan_tile_among(const struct plan *plan, const struct grid *steps, uint64_t k,
                           uint64_t j)
{
    struct box tile = grid_box(&plan->kept, k), step = grid_box(steps, j);
    for (int d = 0; d < tile.ndim; d++) {
        if (axis_in(plan->reduced, d)) {
            tile.start[d] = step.start[d];
            tile.size[d] = step.size[d];
        }
    }
    return tile;
}

struct grid plan_stored_boxes(const struct plan *plan, const struct box *cells)
{
    struct box pattern = plan->stored;
    memcpy(pattern.start, cells->start, sizeof pattern.start);
    return grid_over(cells, &pattern);
}
