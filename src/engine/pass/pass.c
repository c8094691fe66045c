#include "src/engine/pass/pass.h"

#include "src/engine/pass/cells.h"
#include "src/engine/pass/counters.h"
#include "src/engine/pass/store_cells.h"
#include "src/engine/pass/stored.h"
#include "src/reduce/combine.h"
#include "src/reduce/finish.h"

static bool total_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    (void)context;
    struct box tile = plan_tile(worker->shared->plan, index, 0);
    return worker_total(worker, &tile, error);
}

static bool store_only_cell(struct worker *worker, uint64_t index, void *totals,
                            struct error *error)
{
    const struct query *query = worker->shared->query;
    const struct box cell = query_cells(query);
    (void)index;
    if (!accumulators_open(&worker->own, &query->reduction, &backend_cpu, 1, error))
        return false;
    const struct finished finished = accumulators_finished(&worker->own);
    if (finish_exactly(&worker->own, 0, totals, error))
        return store_cells(worker, &finished, 0, &cell, &cell, error);
    return query_blame_inputs(query, error);
}

/* Whatever counts in no cell is missing. Where a search has gone over the elements of cells, it has
 * counted the missing ones too. */
static void gather_totals(struct pipeline *pipeline, struct totals totals[MAX_TOTALS])
{
    const struct team *team = pipeline->context->team;
    const struct query *query = pipeline->shared.query;
    const struct task *task = &query->computation->task;
    phase_begin(PHASE_COMBINE);
    pipeline_keep_totals(pipeline, true);
    memcpy(totals, pipeline->totals, sizeof pipeline->totals);
    if (query_has_cells(query) && !(task->keeps & KEEP_POSITIONS)) {
        totals->missing += team->rank == 0 ? (int64_t)box_count(query_region(query)) : 0;
        for (int i = 0; i < pipeline->workers; i++)
            totals->missing -= (int64_t)pipeline->worker[i].values;
    }
    combine_totals(team, totals, task_totals(task));
    if (task->keeps & KEEP_POSITIONS)
        combine_positions(team, pipeline->totals->position);
    memcpy(totals->position, pipeline->totals->position, sizeof totals->position);
    phase_end(&pipeline->phases, PHASE_COMBINE);
}

bool pass_run(struct pipeline *pipeline, struct totals totals[MAX_TOTALS], struct error *error)
{
    const struct query *query = pipeline->shared.query;
    const struct share *share = &pipeline->shared.share;
    if (query->request->stage.may_copy_chunks)
        pipeline_run(pipeline, share->first, share->count, pass_stored_tile, NULL);
    else if (!query_has_cells(query))
        pipeline_run_tiles(pipeline, share->first, share->count, pipeline_only_tile, total_tile,
                           NULL);
    else if (box_count(&query->format.shape) > 0 &&
             !(query_has_counters(query) ? pass_counters : pass_cells)(pipeline, error))
        return false;
    if (!pipeline_settle(pipeline, error))
        return false;
    gather_totals(pipeline, totals);
    if (!query->along_axes || query_has_cells(query))
        return true;
    pipeline_run(pipeline, 0, pipeline->context->team->rank == 0, store_only_cell, totals);
    return pipeline_settle(pipeline, error);
}
