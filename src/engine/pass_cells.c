/* Cells go through five stages: tiles are added to them; they are collected on the host; they are
 * finished; those in doubt are recounted; and they are stored.
 *
 * Where one tile spans the reduced axes, a worker takes its cells through all of these alone.
 * Otherwise the rank takes a band of cells at a time, with a run of the pipeline for each stage. */
#include "src/engine/pass_cells.h"

#include "src/engine/band.h"
#include "src/reduce/combine.h"
#include "src/reduce/finish.h"

#include <stdlib.h>
#include <sys/param.h>

/* A worker collects or finishes so many cells at a time, or so many that were recounted. */
enum { RANGE_CELLS = 1 << 15, RECOUNT_RANGE_CELLS = 1 << 8 };

/* Begins a round of as many of the cells as a share of the spare memory holds. */
static bool begin_round(struct recount *recount, const struct worker_shared *shared, uint64_t cells,
                        int sharers, struct error *error)
{
    const struct task *task = &shared->query->computation->task;
    const uint64_t fitting = shared->plan->spare_bytes / sharers / recount_cell_bytes(task);
    return recount_begin(recount, task, MIN(cells, MAX(fitting, 1)), error);
}

static bool fetch(struct worker *worker, const struct accumulators *accumulators, size_t first,
                  size_t count, bool merge, struct error *error)
{
    const struct cells from = cells_from(&accumulators->added, first);
    const struct cells to = cells_from(&accumulators->host, first);
    return !workspace_uses_device(&worker->workspace) ||
           workspace_fetch(&worker->workspace, &from, &to, count, merge, error);
}

static bool about_inputs(const struct query *query, bool ok, struct error *error)
{
    if (!ok)
        query_name_inputs(query, error);
    return ok;
}

static bool finish(struct worker *worker, const struct accumulators *accumulators, size_t first,
                   size_t count, uint64_t *in_doubt, struct error *error)
{
    struct finish_counts counts = {0};
    phase_begin(PHASE_COMBINE);
    bool ok = finish_cells(accumulators, first, count, &counts, error);
    phase_end(&worker->phases, PHASE_COMBINE);
    worker->missing += counts.missing;
    worker->recounted += counts.in_doubt;
    *in_doubt = counts.in_doubt;
    return about_inputs(worker->shared->query, ok, error);
}

static bool finish_recounted(struct worker *worker, const struct recount *recount, size_t first,
                             size_t count, const struct accumulators *accumulators,
                             struct error *error)
{
    phase_begin(PHASE_COMBINE);
    bool ok = recount_finish(recount, first, count, accumulators, error);
    phase_end(&worker->phases, PHASE_COMBINE);
    return about_inputs(worker->shared->query, ok, error);
}

/* The boxes in which the cells of a box of the plan's `kept` are stored. */
static struct grid stored_boxes(const struct plan *plan, const struct box *cells)
{
    struct box pattern = plan->stored;
    memcpy(pattern.start, cells->start, sizeof pattern.start);
    return grid_over(cells, &pattern);
}

static bool recount_alone(struct worker *worker, const struct box *tile, uint64_t in_doubt,
                          struct error *error)
{
    const struct plan *plan = worker->shared->plan;
    struct recount *recount = &worker->recount;
    for (size_t start = 0; in_doubt > 0; in_doubt -= recount->count) {
        if (!begin_round(recount, worker->shared, in_doubt, plan->workers, error))
            return false;
        recount_choose(recount, &worker->own, start);
        start = recount->cell[recount->count - 1];
        if (!worker_recount(worker, tile,
                            &(struct cell_map){.reduced = plan->reduced, .grouped = NO_AXIS},
                            recount, error) ||
            !finish_recounted(worker, recount, 0, recount->count, &worker->own, error))
            return false;
    }
    return true;
}

static bool open_own(struct worker *worker, size_t cells, struct error *error)
{
    const struct worker_shared *shared = worker->shared;
    return worker->own.reduction || accumulators_open(&worker->own, &shared->query->reduction,
                                                      shared->backend, cells, error);
}

static bool reduce_alone(struct worker *worker, uint64_t k, void *context, struct error *error)
{
    const struct plan *plan = worker->shared->plan;
    const struct box tile = plan_tile(plan, k, 0), cells = grid_box(&plan->kept, k);
    const size_t count = box_count(&cells);
    struct accumulators *own = &worker->own;
    uint64_t in_doubt;
    (void)context;
    bool ok =
        open_own(worker, plan->tile_cells, error) &&
        accumulators_clear(own, count, !workspace_uses_device(&worker->workspace), error) &&
        worker_add(worker, &tile,
                   &(struct cell_target){
                       {.reduced = plan->reduced, .grouped = NO_AXIS}, own->added, own->host, NULL},
                   error) &&
        worker_drain(worker, error) && fetch(worker, own, 0, count, false, error) &&
        finish(worker, own, 0, count, &in_doubt, error) &&
        recount_alone(worker, &tile, in_doubt, error);
    const struct grid parts = stored_boxes(plan, &cells);
    for (uint64_t i = 0; ok && i < parts.count; i++) {
        struct box part = grid_box(&parts, i);
        ok = worker_store_cells(worker, own, 0, &cells, &part, error);
    }
    return ok;
}

struct band {
    struct pipeline *pipeline;
    const struct plan *plan;
    struct band_tiles tiles;
    struct accumulators cells;
    struct cell_locks locks;
    bool per_worker;
    atomic_uint_fast64_t in_doubt;
    struct recount recount;
};

static struct box tile_to_add(const struct plan *plan, uint64_t index, void *band)
{
    struct cell_map ignored;
    (void)plan;
    return band_tile(&((struct band *)band)->tiles, index, &ignored);
}

static bool add_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct band *band = context;
    const struct plan *plan = band->plan;
    struct cell_target target = {
        .cells = band->cells.added, .host_cells = band->cells.host, .locks = &band->locks};
    const struct box tile = band_tile(&band->tiles, index, &target.map);
    if (band->per_worker) {
        if (!open_own(worker, plan->band_tiles * plan->box_groups * plan->tile_cells, error))
            return false;
        target.host_cells = worker->own.host;
        target.locks = NULL;
    }
    return worker_add(worker, &tile, &target, error);
}

static uint64_t ranges_per_run(const struct band *band)
{
    return divide_up(band->plan->tile_cells, RANGE_CELLS);
}

/* Gives the number of cells in a range, which is 0 past the end of a run at the region's edge. */
static size_t band_range(const struct band *band, uint64_t index, size_t *first)
{
    const uint64_t run = index / ranges_per_run(band);
    const uint64_t start = index % ranges_per_run(band) * RANGE_CELLS;
    const struct box cells = band_cells(&band->tiles, run);
    *first = run * band->plan->tile_cells + start;
    return start < box_count(&cells) ? MIN(RANGE_CELLS, box_count(&cells) - start) : 0;
}

/* Empties the workers' copies as it goes, for the next band. */
static bool collect_range(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct band *band = context;
    const struct pipeline *pipeline = band->pipeline;
    size_t first, count = band_range(band, index, &first);
    const struct cells all = cells_from(&band->cells.host, first);
    phase_begin(PHASE_COMBINE);
    for (int i = 0; band->per_worker && i < pipeline->workers; i++) {
        const struct cells copy = cells_from(&pipeline->worker[i].own.host, first);
        if (cells_planes(&copy))
            cells_merge(&all, &copy, count);
        cells_clear(&copy, count);
    }
    phase_end(&worker->phases, PHASE_COMBINE);
    return fetch(worker, &band->cells, first, count, true, error);
}

static bool finish_range(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct band *band = context;
    size_t first, count = band_range(band, index, &first);
    uint64_t in_doubt;
    bool ok = finish(worker, &band->cells, first, count, &in_doubt, error);
    band->in_doubt += in_doubt;
    return ok;
}

static bool recount_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct band *band = context;
    struct cell_map map;
    const struct box tile = band_tile(&band->tiles, index, &map);
    return worker_recount(worker, &tile, &map, &band->recount, error);
}

static bool finish_recounted_range(struct worker *worker, uint64_t index, void *context,
                                   struct error *error)
{
    const struct band *band = context;
    const size_t first = index * RECOUNT_RANGE_CELLS;
    return finish_recounted(worker, &band->recount, first,
                            MIN(RECOUNT_RANGE_CELLS, band->recount.count - first), &band->cells,
                            error);
}

static uint64_t parts_per_run(const struct plan *plan)
{
    const struct box largest = box_flatten(&plan->kept.first, plan->reduced);
    return stored_boxes(plan, &largest).count;
}

static bool store_part(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct band *band = context;
    const struct plan *plan = band->plan;
    const uint64_t run = index / parts_per_run(plan), number = index % parts_per_run(plan);
    const struct box cells = band_cells(&band->tiles, run);
    const struct grid parts = stored_boxes(plan, &cells);
    if (number >= parts.count)
        return true;
    const struct box part = grid_box(&parts, number);
    return worker_store_cells(worker, &band->cells, run * plan->tile_cells, &cells, &part, error);
}

/* In the functions below, `team` is null if the band is this rank's alone. Failures are then left
 * for pipeline_settle, and they return true. Otherwise the ranks share out the band's tiles, rank 0
 * finishes the cells, and they are collective. */

static bool leads(const struct team *team)
{
    return !team || team->rank == 0;
}

static bool agree(const struct band *band, const struct team *team, bool ok, struct error *error)
{
    if (!ok)
        pipeline_fail(band->pipeline, error);
    return !team || pipeline_settle(band->pipeline, error);
}

/* The number of the band's tiles that are this rank's, from `*first` on. */
static uint64_t own_tiles(const struct band *band, const struct team *team, uint64_t *first)
{
    const uint64_t count = band->tiles.count;
    *first = 0;
    return team ? team_share(team, count, first) : count;
}

static bool recount_band(struct band *band, const struct team *team, struct error *error)
{
    struct pipeline *pipeline = band->pipeline;
    struct recount *recount = &band->recount;
    if (!agree(band, team, true, error))
        return false;
    uint64_t first, tiles = own_tiles(band, team, &first);
    uint64_t left = team ? team_max(team, band->in_doubt) : band->in_doubt;
    for (size_t start = 0; left > 0 && !pipeline->stopping; left -= recount->count) {
        bool ok = begin_round(recount, &pipeline->shared, left, 1, error);
        if (!agree(band, team, ok, error) || !ok)
            return !team;
        if (leads(team))
            recount_choose(recount, &band->cells, start);
        if (team)
            MPI_Bcast(recount->cell, (int)recount->count, MPI_UINT64_T, 0, team->all);
        start = recount->cell[recount->count - 1];
        pipeline_run(pipeline, first, tiles, recount_tile, band);
        if (!agree(band, team, true, error))
            return false;
        if (team)
            combine_totals(team, recount->totals, recount->count * recount->per_cell);
        pipeline_run(pipeline, 0, leads(team) ? divide_up(recount->count, RECOUNT_RANGE_CELLS) : 0,
                     finish_recounted_range, band);
        if (!agree(band, team, true, error))
            return false;
    }
    return true;
}

static bool reduce_band(struct band *band, const struct team *team, struct error *error)
{
    struct pipeline *pipeline = band->pipeline;
    const size_t cells = band->tiles.runs * band->plan->tile_cells;
    const uint64_t ranges = band->tiles.runs * ranges_per_run(band);
    band->in_doubt = 0;
    if (!accumulators_clear(&band->cells, cells, true, error))
        pipeline_fail(pipeline, error);
    uint64_t first, tiles = own_tiles(band, team, &first);
    pipeline_run_tiles(pipeline, first, tiles, tile_to_add, add_tile, band);
    if (band->per_worker || band->cells.backend->is_device)
        pipeline_run(pipeline, 0, ranges, collect_range, band);
    if (!agree(band, team, true, error))
        return false;
    if (team) {
        phase_begin(PHASE_COMBINE);
        combine_cells(team, &band->cells.host, cells);
        phase_end(&pipeline->phases, PHASE_COMBINE);
    }
    pipeline_run(pipeline, 0, leads(team) ? ranges : 0, finish_range, band);
    if (!recount_band(band, team, error))
        return false;
    pipeline_run(pipeline, 0, leads(team) ? band->tiles.runs * parts_per_run(band->plan) : 0,
                 store_part, band);
    return agree(band, team, true, error);
}

static bool reduce_in_bands(struct pipeline *pipeline, struct error *error)
{
    const struct worker_shared *shared = &pipeline->shared;
    const struct plan *plan = shared->plan;
    const struct team *team = plan->split ? pipeline->session->team : NULL;
    const uint64_t first = team ? 0 : shared->share.first;
    const uint64_t end = team ? plan->kept.count : first + shared->share.count;
    struct band *band = allocate(1, sizeof *band);
    band->pipeline = pipeline;
    band->plan = plan;
    band->per_worker = plan->band_per_worker && !shared->backend->is_device;
    bool ok =
        agree(band, team,
              accumulators_open(
                  &band->cells, &shared->query->reduction, shared->backend,
                  MIN(plan->band_tiles, end - first) * plan->box_groups * plan->tile_cells, error),
              error);
    for (uint64_t box = first; ok && box < end && !pipeline->stopping; box += plan->band_tiles) {
        band->tiles = band_tiles_of(shared->query, plan, box, MIN(plan->band_tiles, end - box));
        band->cells.steps = band->tiles.steps;
        band->cells.run_cells = plan->tile_cells;
        ok = reduce_band(band, team, error);
        band_tiles_free(&band->tiles);
    }
    recount_close(&band->recount);
    accumulators_close(&band->cells);
    free(band);
    return ok;
}

bool pass_cells(struct pipeline *pipeline, struct error *error)
{
    const struct share *share = &pipeline->shared.share;
    if (box_count(&pipeline->shared.query->format.shape) == 0)
        return true;
    if (pipeline->shared.plan->band_tiles > 0)
        return reduce_in_bands(pipeline, error);
    pipeline_run_tiles(pipeline, share->first, share->count, pipeline_only_tile, reduce_alone,
                       NULL);
    return true;
}
