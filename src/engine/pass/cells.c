/* Cells go through five stages: tiles are added to them; they are collected on the host; they are
 * finished; those in doubt are recounted; and they are stored.
 *
 * They go through them a band at a time, or if the plan has no bands, a worker takes the cells of
 * one tile through all of them alone. */
#include "src/engine/pass/cells.h"

#include "kernels/common/finishing.h"
#include "src/backend/running.h"
#include "src/engine/pass/band.h"
#include "src/engine/pass/store_cells.h"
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

static bool finish(struct worker *worker, const struct accumulators *accumulators, size_t first,
                   size_t count, uint64_t *in_doubt, struct error *error)
{
    struct finish_counts counts = {0};
    phase_begin(PHASE_COMBINE);
    bool ok = finish_cells(accumulators, first, count, &counts, error);
    phase_end(&worker->phases, PHASE_COMBINE);
    worker->values += counts.values;
    worker->recounted += counts.in_doubt;
    *in_doubt = counts.in_doubt;
    return ok || query_blame_inputs(worker->shared->query, error);
}

/* The cells that a device leaves are few, but each fetch takes so long that it brings the planes of
 * many. */
static bool finish_the_rest(struct worker *worker, size_t count, uint64_t *in_doubt,
                            struct error *error)
{
    enum { FETCHED_CELLS = 1 << 13 };
    const struct accumulators *own = &worker->own;
    for (size_t first = 0, fetched = 0, length; first < count; first += MAX(length, 1)) {
        uint64_t more = 0;
        for (length = 0; first + length < count && own->state[first + length] == CELL_UNFINISHED;)
            length++;
        if (length > 0 && first + length > fetched) {
            fetched = MIN(first + MAX(length, FETCHED_CELLS), count);
            if (!fetch(worker, own, first, fetched - first, false, error))
                return false;
        }
        if (length > 0 && !finish(worker, own, first, length, &more, error))
            return false;
        *in_doubt += more;
    }
    return true;
}

/* A device rounds a figure that comes of sums by itself. Their planes are many times its size. */
static bool finish_own(struct worker *worker, size_t count, uint64_t *in_doubt, struct error *error)
{
    struct workspace *workspace = &worker->workspace;
    const struct accumulators *own = &worker->own;
    const struct figure_terms figure = finish_terms(own->reduction, 0);
    *in_doubt = 0;
    if (!workspace_uses_device(workspace) || own->reduction->figures > 1 ||
        figure.formula == FORMULA_NONE)
        return worker_drain(worker, error) && fetch(worker, own, 0, count, false, error) &&
               finish(worker, own, 0, count, in_doubt, error);
    const struct finishing finishing = {figure,
                                        own->added,
                                        count,
                                        own->reduction->terms.most_steps,
                                        accumulators_on_device(own, *own->finished),
                                        accumulators_on_device(own, own->state),
                                        accumulators_on_device(own, own->counts)};
    if (!workspace_finish(workspace, &finishing, *own->finished, own->counts, error) ||
        !worker_drain(worker, error))
        return false;
    worker->values += own->counts->values;
    return own->counts->unfinished == 0 || finish_the_rest(worker, count, in_doubt, error);
}

static bool finish_recounted(struct worker *worker, const struct recount *recount, size_t first,
                             size_t count, const struct accumulators *accumulators,
                             struct error *error)
{
    phase_begin(PHASE_COMBINE);
    bool ok = recount_finish(recount, first, count, accumulators, error);
    phase_end(&worker->phases, PHASE_COMBINE);
    return ok || query_blame_inputs(worker->shared->query, error);
}

static bool recount_alone(struct worker *worker, const struct box *tile, const struct cell_map *map,
                          uint64_t in_doubt, struct error *error)
{
    const struct plan *plan = worker->shared->plan;
    struct recount *recount = &worker->recount;
    for (size_t start = 0; in_doubt > 0; in_doubt -= recount->count) {
        if (!begin_round(recount, worker->shared, in_doubt, plan->workers, error))
            return false;
        recount_choose(recount, &worker->own, start);
        start = recount->cell[recount->count - 1];
        if (!worker_recount(worker, tile, map, recount, error) ||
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
    const struct cell_map map = cell_map_of(worker->shared->query, plan, k);
    uint64_t in_doubt;
    (void)context;
    bool ok = open_own(worker, plan->tile_cells, error) &&
              accumulators_clear(own, count, !workspace_uses_device(&worker->workspace), error) &&
              worker_add(worker, &tile,
                         &(struct cell_target){map, .cells = own->added, .host_cells = own->host},
                         error) &&
              finish_own(worker, count, &in_doubt, error) &&
              recount_alone(worker, &tile, &map, in_doubt, error);
    const struct grid parts = plan_stored_boxes(plan, &cells);
    const struct finished finished = accumulators_finished(own);
    for (uint64_t i = 0; ok && i < parts.count; i++) {
        struct box part = grid_box(&parts, i);
        ok = store_cells(worker, &finished, 0, &cells, &part, error);
    }
    return ok;
}

struct summed_band {
    struct band base;
    struct accumulators cells;
    bool per_worker;
    atomic_uint_fast64_t in_doubt;
    struct recount recount;
};

static bool add_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct summed_band *band = context;
    const struct plan *plan = band->base.plan;
    struct cell_target target = {
        .cells = band->cells.added, .host_cells = band->cells.host, .locks = &band->base.locks};
    const struct box tile = band_tile(&band->base.tiles, index, &target.map);
    if (band->per_worker) {
        if (!open_own(worker, band_most_runs(&band->base) * plan->tile_cells, error))
            return false;
        target.host_cells = worker->own.host;
        target.locks = NULL;
    }
    return worker_add(worker, &tile, &target, error);
}

/* Takes the gaps between runs along, so that a device is asked few times. It empties the workers'
 * copies as it goes, for the next band. */
static bool collect_range(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct summed_band *band = context;
    const struct pipeline *pipeline = band->base.pipeline;
    const size_t first = index * RANGE_CELLS,
                 count =
                     MIN(RANGE_CELLS, band->base.tiles.runs * band->base.plan->tile_cells - first);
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
    struct summed_band *band = context;
    size_t first, count = band_range(&band->base, RANGE_CELLS, index, &first);
    uint64_t in_doubt;
    bool ok = finish(worker, &band->cells, first, count, &in_doubt, error);
    band->in_doubt += in_doubt;
    return ok;
}

static bool recount_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct summed_band *band = context;
    struct cell_map map;
    const struct box tile = band_tile(&band->base.tiles, index, &map);
    return worker_recount(worker, &tile, &map, &band->recount, error);
}

static bool finish_recounted_range(struct worker *worker, uint64_t index, void *context,
                                   struct error *error)
{
    const struct summed_band *band = context;
    const size_t first = index * RECOUNT_RANGE_CELLS;
    return finish_recounted(worker, &band->recount, first,
                            MIN(RECOUNT_RANGE_CELLS, band->recount.count - first), &band->cells,
                            error);
}

static bool recount_band(struct summed_band *band, struct error *error)
{
    struct band *base = &band->base;
    const struct team *team = base->team;
    struct recount *recount = &band->recount;
    if (!band_agree(base, true, error))
        return false;
    uint64_t left = team ? team_max(team, band->in_doubt) : band->in_doubt;
    for (size_t start = 0; left > 0 && !base->pipeline->stopping; left -= recount->count) {
        bool ok = begin_round(recount, &base->pipeline->shared, left, 1, error);
        if (!band_agree(base, ok, error) || !ok)
            return !team;
        if (band_leads(base))
            recount_choose(recount, &band->cells, start);
        if (team)
            team_broadcast(team, recount->cell, recount->count * sizeof *recount->cell);
        start = recount->cell[recount->count - 1];
        band_run_tiles(base, false, recount_tile);
        if (!band_agree(base, true, error))
            return false;
        if (team)
            combine_totals(team, recount->totals, recount->count * recount->per_cell);
        pipeline_run(base->pipeline, 0,
                     band_leads(base) ? divide_up(recount->count, RECOUNT_RANGE_CELLS) : 0,
                     finish_recounted_range, band);
        if (!band_agree(base, true, error))
            return false;
    }
    return true;
}

static bool reduce_band(struct band *base, struct error *error)
{
    struct summed_band *band = (struct summed_band *)base;
    struct pipeline *pipeline = base->pipeline;
    const size_t cells = base->tiles.runs * base->plan->tile_cells;
    const uint64_t ranges = band_ranges(base, RANGE_CELLS);
    const struct finished finished = accumulators_finished(&band->cells);
    band->cells.steps = base->tiles.steps;
    band->cells.run_cells = base->plan->tile_cells;
    band->in_doubt = 0;
    if (!accumulators_clear(&band->cells, cells, true, error))
        pipeline_fail(pipeline, error);

    band_run_tiles(base, true, add_tile);
    if (band->per_worker || band->cells.backend->is_device)
        pipeline_run(pipeline, 0, divide_up(cells, RANGE_CELLS), collect_range, band);
    if (!band_agree(base, true, error))
        return false;
    if (base->team) {
        phase_begin(PHASE_COMBINE);
        combine_cells(base->team, &band->cells.host, cells);
        phase_end(&pipeline->phases, PHASE_COMBINE);
    }
    pipeline_run(pipeline, 0, band_leads(base) ? ranges : 0, finish_range, band);
    return recount_band(band, error) && band_store(base, &finished, error);
}

static bool reduce_in_bands(struct pipeline *pipeline, struct error *error)
{
    const struct worker_shared *shared = &pipeline->shared;
    struct summed_band *band = allocate(1, sizeof *band);
    band_begin(&band->base, pipeline);
    band->per_worker = shared->plan->band_per_worker && !shared->backend->is_device;
    bool ok = accumulators_open(&band->cells, &shared->query->reduction, shared->backend,
                                band_most_runs(&band->base) * shared->plan->tile_cells, error);
    ok = band_agree(&band->base, ok, error) && band_each(&band->base, reduce_band, error);
    recount_close(&band->recount);
    accumulators_close(&band->cells);
    free(band);
    return ok;
}

bool pass_cells(struct pipeline *pipeline, struct error *error)
{
    const struct share *share = &pipeline->shared.share;
    if (pipeline->shared.plan->band_tiles > 0)
        return reduce_in_bands(pipeline, error);
    pipeline_run_tiles(pipeline, share->first, share->count, pipeline_only_tile, reduce_alone,
                       NULL);
    return true;
}
