/* Where one tile spans the reduced axes, its cells are finished at once. Otherwise the cells are
 * taken a panel at a time: one run of the pipeline adds up the panel's tiles, and a second
 * finishes its cells. */
#include "src/engine/passes.h"

#include "src/core/dtype.h"
#include "src/core/rounding.h"
#include "src/core/totals.h"
#include "src/engine/panel.h"

#include <sys/param.h>

struct axes_pass {
    const struct job *job;
    struct panel panel;
    uint64_t first, count; /* the cells of the plan's `kept` that the panel holds */
};

/* A cell's sum is in `sum` where its partial is not exact. */
static bool cell_value(const struct job *job, const struct partial *partial, struct exact_view sum,
                       uint64_t *bits)
{
    const struct encoding *input = &job->task.input[0];
    enum dtype type = job->output.format.encoding.type;
    if (job->task.reduce != REDUCE_SUM) {
        uint64_t key = job->task.reduce == REDUCE_MIN ? ~partial->key : partial->key;
        bool is_nan = dtype_is_float(input->type) && partial->key == UINT64_MAX;
        *bits = is_nan ? element_of_real(type, NAN) : round_extreme(key, input);
        return true;
    }
    bool exact = partial_is_exact(partial);
    if (!dtype_is_float(type)) {
        int128 value = exact ? (int128)partial->high + (int128)partial->low : exact_integer(sum);
        *bits = (uint64_t)value;
        return dtype_holds(type, value);
    }
    uint64_t divisor = job->request->operation.mean ? partial->count : 1;
    *bits = element_of_real(type, exact ? round_partial(partial, input, divisor)
                                        : round_sum(sum, input, partial->count, divisor));
    return true;
}

static bool finish_cell(struct lane *lane, size_t cell, const struct partial *partial,
                        struct exact_view sum, struct error *error)
{
    const struct job *job = lane->shared->job;
    const struct encoding *result = &job->output.format.encoding;
    uint64_t bits = encoding_filler(result);
    if (partial->count > 0 && !cell_value(job, partial, sum, &bits)) {
        error_set(error, STATUS_FAILED, "a sum does not fit in %s; cudist mean gives float64",
                  dtype_name(result->type));
        return FAIL_IN_INPUT(error, &job->input[0]);
    }
    if (partial->count > 0 && encoding_marks(result, bits)) {
        error_set(error, STATUS_FAILED, COLLISION_TEXT);
        return FAIL_IN_INPUT(error, &job->input[0]);
    }
    element_store(result->type, bits, lane->cells.data, cell);
    return true;
}

/* Leaves the elements in TILE_FIRST if a cell has to be summed again. */
static bool reduce_tile(struct lane *lane, const struct box *box, const struct axes *axes,
                        struct error *error)
{
    if (!lane_compute(lane, box, axes, error))
        return false;
    const struct partial *partials = lane->buffer[TILE_PARTIALS].data;
    int64_t missing = (int64_t)box_count(box);
    bool exact = true;
    for (uint32_t cell = 0; cell < axes->cells.count; cell++) {
        missing -= partials[cell].count;
        exact &= partial_is_exact(&partials[cell]);
    }
    lane->totals.missing += missing;
    return exact || lane_recall(lane, box, error);
}

static bool direct_step(struct lane *lane, uint64_t k, void *context, struct error *error)
{
    const struct job *job = ((const struct axes_pass *)context)->job;
    const struct encoding *input = &job->task.input[0];
    const struct partial *partials = lane->buffer[TILE_PARTIALS].data;
    struct box box = plan_tile(&job->plan, k, 0);
    struct axes axes = axes_of_tile(&box, job->reduced);
    struct exact room;
    struct exact_view sum = exact_view_for(input->type);
    sum.word = room.word;
    bool ok = reduce_tile(lane, &box, &axes, error);
    phase_begin(PHASE_COMBINE);
    for (uint32_t cell = 0; ok && cell < axes.cells.count; cell++) {
        if (!partial_is_exact(&partials[cell])) {
            memset(sum.word, 0, sum.words * sizeof *sum.word);
            exact_add_cell(sum, input, &axes, lane->buffer[TILE_FIRST].data, cell);
        }
        ok = finish_cell(lane, cell, &partials[cell], sum, error);
    }
    phase_end(&lane->phases, PHASE_COMBINE);
    return ok && lane_store(lane, &box, lane->cells.data, error);
}

/* Steps go across the panel first, so that lanes at work together add to different cells. */
static bool adding_step(struct lane *lane, uint64_t index, void *context, struct error *error)
{
    struct axes_pass *pass = context;
    const struct job *job = pass->job;
    uint64_t slot = index % pass->count;
    struct box box = plan_tile(&job->plan, pass->first + slot, index / pass->count);
    struct axes axes = axes_of_tile(&box, job->reduced);
    if (!reduce_tile(lane, &box, &axes, error))
        return false;
    phase_begin(PHASE_COMBINE);
    panel_add(&pass->panel, slot * job->plan.tile_cells, &axes, lane->buffer[TILE_FIRST].data,
              lane->buffer[TILE_PARTIALS].data);
    phase_end(&lane->phases, PHASE_COMBINE);
    return true;
}

static bool finishing_step(struct lane *lane, uint64_t slot, void *context, struct error *error)
{
    struct axes_pass *pass = context;
    const struct plan *plan = &pass->job->plan;
    struct box box = grid_box(&plan->kept, pass->first + slot);
    struct exact room;
    struct exact_view sum = pass->panel.form;
    sum.word = room.word;
    bool ok = true;
    phase_begin(PHASE_COMBINE);
    for (size_t cell = 0, cells = box_count(&box); ok && cell < cells; cell++) {
        struct partial partial = panel_take(&pass->panel, slot * plan->tile_cells + cell, sum);
        ok = finish_cell(lane, cell, &partial, sum, error);
    }
    phase_end(&lane->phases, PHASE_COMBINE);
    return ok && lane_store(lane, &box, lane->cells.data, error);
}

/* This rank alone computes the panel's cells. */
static void own_panel(struct pipeline *pipeline, struct axes_pass *pass)
{
    pipeline_run(pipeline, 0, pass->count * pass->job->plan.steps.count, adding_step, pass);
    pipeline_run(pipeline, 0, pass->count, finishing_step, pass);
}

/* Every rank adds its share of the panel's tiles, and rank 0 finishes the cells. */
static bool split_panel(struct pipeline *pipeline, struct axes_pass *pass, struct error *error)
{
    const struct team *team = pass->job->session->team;
    const struct plan *plan = &pass->job->plan;
    uint64_t first, count = team_share(team, pass->count * plan->steps.count, &first);
    pipeline_run(pipeline, first, count, adding_step, pass);
    if (!pipeline_settle(pipeline, error))
        return false;
    phase_begin(PHASE_COMBINE);
    panel_combine(&pass->panel, team, pass->count * plan->tile_cells);
    phase_end(&pipeline->phases, PHASE_COMBINE);
    pipeline_run(pipeline, 0, team->rank == 0 ? pass->count : 0, finishing_step, pass);
    return true;
}

static bool run_panels(struct pipeline *pipeline, struct axes_pass *pass, uint64_t first,
                       uint64_t end, struct error *error)
{
    const struct job *job = pass->job;
    const struct plan *plan = &job->plan;
    size_t cells = MIN(plan->panel_tiles, end - first) * plan->tile_cells;
    bool ok =
        team_agree(job->session->team, panel_open(&pass->panel, &job->task, cells, error), error);
    for (pass->first = first; ok && pass->first < end; pass->first += pass->count) {
        pass->count = MIN(plan->panel_tiles, end - pass->first);
        if (plan->split)
            ok = split_panel(pipeline, pass, error);
        else if (!pipeline->stopping)
            own_panel(pipeline, pass);
    }
    panel_close(&pass->panel);
    return ok;
}

bool pass_along_axes(struct pipeline *pipeline, struct error *error)
{
    struct axes_pass pass = {.job = pipeline->shared.job};
    const struct plan *plan = &pass.job->plan;
    uint64_t first = 0, count = plan->kept.count;
    if (!plan->split)
        count = team_share(pass.job->session->team, count, &first);
    if (plan->steps.count == 1)
        pipeline_run(pipeline, first, count, direct_step, &pass);
    else if (!run_panels(pipeline, &pass, first, first + count, error))
        return false;
    return pipeline_settle(pipeline, error);
}
