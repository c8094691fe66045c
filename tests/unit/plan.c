/* The planner, on known layouts and on seeded random requests. */
#include "src/engine/plan/plan.h"
#include "src/core/memory.h"
#include "src/core/pattern.h"
#include "tests/unit/tap.h"

#include <stdlib.h>

enum { CELL_BYTES = 26 };

/* For float64 on the CPU back end. A chunk takes a decoder of 1.25 times its size. */
static struct plan_request request_for(struct box region, const struct box *chunk,
                                       axis_mask reduced)
{
    return (struct plan_request){
        .region = region,
        .reduced = reduced,
        .input_chunk = {chunk},
        .has_runs = !chunk,
        .item_bytes = 8,
        .ranks = 1,
        .workers = 16,
        .best_tile_elements = 4 * MIB / 8,
        .best_buffer_elements = 256 * KIB / 8,
        .best_tile_cells = 16384,
        .worker_bytes = chunk ? 10 * box_count(chunk) : 0,
        .buffer_item_bytes = 8,
        .stored_item_bytes = reduced ? 8 : 0,
        .cell_bytes = reduced ? CELL_BYTES : 0,
        .budget = 512 * MIB,
        .device_budget = UINT64_MAX,
    };
}

static struct plan plan_of(const struct plan_request *request)
{
    struct plan plan = {0};
    struct error error;
    if (!plan_make(request, &plan, &error))
        printf("# %s\n", error.text);
    return plan;
}

/* The first that it names, or 0. */
static uint64_t wanted_budget(const struct plan *plan)
{
    const char *number = strchr(plan->wanted_budgets.text, ' ');
    return number ? strtoull(number, NULL, 10) * MIB : 0;
}

static void large_frames(void)
{
    const struct box frame = {3, {0}, {1, 2160, 4320}};
    struct plan_request request = request_for((struct box){3, {0}, {4, 2160, 4320}}, &frame, 1);
    struct plan plan = plan_of(&request);
    /* Of 512 MiB, recounting takes 16, the accumulators 231 and each worker 90. */
    tap_check(box_equal(&plan.kept.first, &frame) && plan.workers == 2 && wanted_budget(&plan) == 0,
              "large frames are not cut, and go to as many workers as fit");
    tap_check(plan.buffer_elements == request.best_buffer_elements, "a frame is read in pieces");

    request.budget = 200 * MIB;
    plan = plan_of(&request);
    tap_check(plan.kept.count >= 2 && wanted_budget(&plan) > request.budget,
              "where the accumulators do not fit, the plan says so");
    request.budget = wanted_budget(&plan);
    plan = plan_of(&request);
    tap_check(plan.kept.count == 1 && wanted_budget(&plan) == 0 && plan.workers >= 4,
              "the budget that it names gives each a worker");

    struct error error;
    request.budget = 50 * MIB;
    tap_check(!plan_make(&request, &plan, &error) && strstr(error.text, "needs --memory"),
              "a chunk past the budget is refused");
}

static void ranks(void)
{
    const struct box frame = {3, {0}, {1, 721, 1440}}, region = {3, {0}, {5000, 721, 1440}};
    struct plan_request request = request_for(region, &frame, 1);
    request.ranks = 8;
    tap_check(plan_of(&request).split, "ranks split the time axis of a time mean over frames");
    request = request_for(region, &frame, 6);
    request.ranks = 8;
    struct plan plan = plan_of(&request);
    tap_check(!plan.split && plan.band_tiles == 0, "ranks own the cells of a mean of each frame");
}

static void shapes(void)
{
    const struct box square = {2, {0}, {4096, 4096}}, columns = {2, {0}, {4096, 8}};
    struct plan_request request = request_for(square, &columns, 0);
    request.workers = 2;
    request.has_runs = true;
    struct plan plan = plan_of(&request);
    tap_check(plan.kept.first.size[0] == 4096 && plan.kept.first.size[1] * 8 >= 4 * KIB &&
                  plan.buffer_elements == plan.tile_elements,
              "column chunks beside a contiguous array give whole tiles with long runs");

    const struct box row = {2, {0}, {1, 1 << 20}};
    request = request_for((struct box){2, {0}, {4, 1 << 20}}, NULL, 0);
    request.output_chunk = &row;
    request.best_buffer_elements = 1 << 19;
    request.budget = request.worker_bytes + box_count(&row) * request.stored_item_bytes + MIB;
    plan = plan_of(&request);
    tap_check(plan.buffer_elements * request.buffer_item_bytes <= MIB,
              "pieces shrink before an output's chunk is refused");

    request = request_for((struct box){2, {0}, {3, 50000000}}, NULL, 1);
    plan = plan_of(&request);
    tap_check(plan.band_tiles == 0 && plan.tile_cells <= request.best_tile_cells,
              "a short reduced axis is spanned by tiles whose cells stay in cache");
    request = request_for((struct box){2, {0}, {50000000, 3}}, NULL, 1);
    tap_check(plan_of(&request).band_per_worker, "workers have their own copies of a few cells");
}

static uint64_t below(uint64_t limit)
{
    static uint64_t drawn;
    return random_bits(1, drawn++) % limit;
}

/* What the workers and the pass allocate for a plan. */
static uint64_t memory_of(const struct plan_request *request, const struct plan *plan)
{
    uint64_t worker = request->worker_bytes + plan->buffer_elements * request->buffer_item_bytes +
                      box_count(&plan->stored) * request->stored_item_bytes;
    uint64_t tiles = plan->band_tiles == 0
                         ? (uint64_t)plan->workers
                         : plan->band_tiles * (1 + plan->band_per_worker * plan->workers);
    return plan->workers * worker + tiles * plan->tile_cells * request->cell_bytes +
           plan->spare_bytes;
}

/* Counts how often each element is in a tile, and the chunks that a worker who holds one must
 * decode as it reads the tiles piece by piece. */
static void walk(const struct plan_request *request, const struct plan *plan, uint8_t *visits,
                 uint64_t *decodes)
{
    for (uint64_t t = 0; t < plan->kept.count * plan->steps.count; t++) {
        const struct box tile = plan_tile(plan, t % plan->kept.count, t / plan->kept.count);
        const struct grid pieces = grid_of_slabs(&tile, plan->buffer_elements);
        struct box held = {0};
        for (struct runs run = runs_of(&tile, &request->region, &tile); runs_next(&run);)
            for (uint64_t i = 0; i < run.length; i++)
                visits[run.from + i]++;
        for (uint64_t p = 0; request->input_chunk[0] && p < pieces.count; p++) {
            const struct box piece = grid_box(&pieces, p);
            const struct grid chunks = grid_over(&piece, request->input_chunk[0]);
            for (uint64_t c = 0; c < chunks.count; c++) {
                const struct box chunk = grid_whole_box(&chunks, c);
                *decodes += !box_equal(&chunk, &held);
                held = chunk;
            }
        }
    }
}

static void random_requests(void)
{
    int covered = 0, within_budget = 0, decoded_once = 0, made = 0;
    for (int round = 0; round < 3000; round++) {
        struct box region = {.ndim = 1 + (int)below(4)}, chunk = region;
        for (int d = 0; d < region.ndim; d++) {
            region.start[d] = below(2) ? below(9) : 0;
            region.size[d] = 1 + below(region.ndim > 2 ? 14 : 150);
            chunk.size[d] = 1 + below(below(2) ? 3 : region.size[d] + 2);
        }
        struct plan_request request =
            request_for(region, below(4) ? &chunk : NULL, below(1u << region.ndim));
        request.ranks = 1 + (int)below(4);
        request.workers = 1 + (int)below(5);
        request.best_tile_elements = 1 + below(4000);
        request.best_buffer_elements = 1 + below(200);
        request.best_tile_steps = 1 + below(4);
        request.budget = 4 * KIB << below(10);
        request.device_item_bytes = 9;
        request.device_budget = below(2) ? UINT64_MAX : 16 * KIB << below(8);
        struct plan plan;
        struct error error;
        if (!plan_make(&request, &plan, &error))
            continue;
        uint8_t *visits = allocate(box_count(&region), 1);
        uint64_t decodes = 0, once = 0;
        walk(&request, &plan, visits, &decodes);
        for (uint64_t i = 0; i < box_count(&region); i++)
            once += visits[i] == 1;
        free(visits);
        made++;
        covered += once == box_count(&region);
        within_budget += memory_of(&request, &plan) <= request.budget &&
                         plan.device_bytes <= request.device_budget;
        decoded_once += wanted_budget(&plan) > 0 || decodes <= grid_over(&region, &chunk).count;
    }
    tap_check(made > 2000 && covered == made, "the tiles hold each element of the region once");
    tap_check(within_budget == made, "a plan keeps within its budgets");
    tap_check(decoded_once == made, "each chunk is decoded once, unless the plan says otherwise");
}

int main(void)
{
    large_frames();
    ranks();
    shapes();
    random_requests();
    return tap_finish();
}
