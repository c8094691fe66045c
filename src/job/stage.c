#include "src/job/stage.h"

#include "src/core/budget.h"
#include "src/engine/feeding.h"
#include "src/engine/pass/pass.h"
#include "src/engine/plan/planning.h"
#include "src/format/memory/memory.h"
#include "src/query/defining.h"
#include "src/query/result_axes.h"
#include "src/query/storing.h"
#include "src/reduce/edges.h"
#include "src/write/csv.h"
#include "src/write/file_sink.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static bool ranks_see_the_same(const struct scope *scope, const struct context *context,
                               struct error *error)
{
    for (int i = 0; i < scope->inputs && context->team->ranks > 1; i++) {
        struct input_identity identity;
        if (scope->about[i].result)
            continue;
        if (!team_agree(
                context->team,
                (scope->input[i].variable->file->format != &format_memory ||
                 FAIL_USAGE(
                     error,
                     "the ranks of a job share its files, and cannot share an array in memory")) &&
                    input_identify(&scope->input[i], &identity, error),
                error))
            return false;
        const int rank = team_first_different(context->team, &identity, sizeof identity);
        if (rank != 0)
            return FAIL(error,
                        "%s is not the same file on rank 0 (%s) and rank %d (%s); use a shared "
                        "file system, or copies that keep the modification time (cp -p, sbcast -p)",
                        scope->input[i].name.file, context->all[0].host, rank,
                        context->all[rank].host);
    }
    return true;
}

static bool check_operands(const struct scope *scope, const struct output *output,
                           struct error *error)
{
    for (int i = 0; i < scope->operands && !output->is_scratch; i++)
        if (file_set_includes(&scope->operand[i].files, output->name.file))
            return FAIL(error, ALSO_AN_INPUT, output->name.file);
    return true;
}

/* With several variables, the table keeps the columns of all. */
static bool open_table(struct stage *stage, const struct sink_terms *terms,
                       const struct provenance *provenance, struct stage_resources *resources,
                       struct error *error)
{
    const uint64_t bytes = csv_bytes(terms->format) + box_count(&terms->format->shape) *
                                                          resources->results.count *
                                                          sizeof(struct kept_cell),
                   room = budget_share(resources->context->memory, SHARE_TABLE);
    const bool ok =
        bytes <= room ||
        FAIL_USAGE(
            error,
            "a table of %" PRIu64
            " rows takes %s, and may have %s of --memory; give more, or write .nc, .h5 or .npy",
            box_count(&terms->format->shape), text_size(bytes).text, text_size(room).text);
    if (!team_agree(
            terms->team,
            ok && (terms->team->rank != 0 || output_create(&resources->output, provenance, error)),
            error))
        return false;
    stage->sink = memory_sink_open(terms);
    return true;
}

/* The system would sooner end the process than refuse to lengthen a file in memory. */
static bool check_room(const struct query *query, const struct team *team, struct error *error)
{
    const struct output_format *format = &query->format;
    const uint64_t bytes =
                       box_count(&format->shape) * output_item_bytes(format) * format->variables,
                   most = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 3 /
                          team->local_ranks;
    return query->request->output.place != PLACE_MEMORY_FILE || bytes <= most ||
           FAIL_USAGE(error,
                      "a result of %s is too large to keep in memory, where it may take %s; name "
                      "an output",
                      text_size(bytes).text, text_size(most).text);
}

/* Figures of the whole region and a histogram's counts come with the outcome, and need no sink. */
static bool open_sink(struct stage *stage, const struct provenance *provenance,
                      struct stage_resources *resources, struct error *error)
{
    const struct query *query = &stage->query;
    const struct team *team = resources->context->team;
    const struct sink_terms terms = pipeline_sink_terms(team, query, &stage->plan);
    struct output *output = &resources->output;
    if (query->request->output.path) {
        if (storing_kept_name(query))
            output_rename(output, storing_kept_name(query));
        return team_agree(team,
                          check_room(query, team, error) &&
                              (team->rank != 0 || check_operands(&query->scope, output, error)),
                          error) &&
               (output->kind == OUTPUT_CSV
                    ? open_table(stage, &terms, provenance, resources, error)
                    : file_sink_open(&stage->sink, &terms, output, provenance, error));
    }
    if (query->along_axes && !query->request->reduction.edges) {
        stage->sink = memory_sink_open(&terms);
        stage->outcome.cells = memory_sink_cells(stage->sink);
    }
    return true;
}

static bool add_to_table(const struct stage *stage, const struct provenance *provenance,
                         struct output *output, struct error *error)
{
    const char *name = stage->query.request->reduction.edges && !output->names_dataset
                           ? "count"
                           : basename(output->name.dataset);
    return csv_add(&output->csv, &stage->query.format, name, memory_sink_cells(stage->sink),
                   provenance, error);
}

bool stage_inputs_unchanged(const struct stage *stage, struct error *error)
{
    const struct scope *scope = &stage->query.scope;
    bool ok = true;
    for (int i = 0; ok && i < scope->inputs; i++)
        ok = dependencies_unchanged(&scope->input[i].dependencies, error);
    return ok;
}

/* Making the output, with the room for its values, counts as writing. */
static bool compute(struct stage *stage, const struct context *context, double making_seconds,
                    struct error *error)
{
    const struct query *query = &stage->query;
    struct outcome *outcome = &stage->outcome;
    struct pipeline pipeline;
    bool ok = pipeline_open(&pipeline, context, query, &stage->plan, stage->sink, error);
    pipeline.phases.seconds[PHASE_WRITE] = making_seconds;
    if (query->request->reduction.edges)
        pipeline.shared.histogram = outcome->histogram =
            allocate(histogram_counters(query->request->reduction.bins), sizeof(uint64_t));
    ok = team_agree(context->team, ok, error) && pass_run(&pipeline, outcome->totals, error) &&
         team_agree(context->team, stage_inputs_unchanged(stage, error), error);
    if (ok) {
        outcome->totals->flagged[FLAG_EXCLUDED] += (int64_t)query->excluded;
        for (int i = 0; i < query->scope.inputs; i++) {
            atomic_bool *met = query->scope.input[i].met_unwritten;
            *met = team_max(context->team, *met);
        }
        if (stage->sink && stage->sink->finish)
            stage->sink->finish(stage->sink);
        outcome_measure(outcome, &pipeline);
    }
    const double ended = timing_now();
    pipeline_close(&pipeline);
    outcome->releasing_seconds = timing_now() - ended;
    return ok;
}

bool stage_open(struct stage *stage, const struct request *request,
                struct stage_resources *resources, struct error *error)
{
    const struct context *context = resources->context;
    *stage = (struct stage){
        .opened_with = {context->team, &resources->files, context->memory, context->device_memory}};
    return query_open(&stage->query, request, &stage->opened_with, error) &&
           ranks_see_the_same(&stage->query.scope, context, error);
}

/* A feed that cannot serve the plan's tiles goes to a file, which the query then opens instead. */
static bool make_plan(struct stage *stage, const struct stage_resources *resources,
                      struct error *error)
{
    const struct request *request = stage->query.request;
    while (planning_make(&stage->query, resources->context, resources->output.name.file,
                         &stage->plan, error)) {
        const struct feed *misfit = feeding_find_misfit(&stage->query, &stage->plan);
        if (!misfit)
            return true;
        if (!misfit->spill(misfit->owner, error))
            return false;
        plan_free(&stage->plan);
        query_close(&stage->query);
        stage->query = (struct query){0};
        if (!query_open(&stage->query, request, &stage->opened_with, error))
            return false;
    }
    return false;
}

bool stage_describe(struct stage *stage, struct stage_resources *resources, struct error *error)
{
    struct provenance provenance = result_provenance(&stage->query);
    provenance.results = &resources->results;
    const bool ok = open_sink(stage, &provenance, resources, error);
    result_provenance_free(&provenance);
    return ok;
}

bool stage_compute(struct stage *stage, struct stage_resources *resources, struct error *error)
{
    const struct context *context = resources->context;
    const struct request *request = stage->query.request;
    if (!make_plan(stage, resources, error))
        return false;
    const bool describes = context->team->rank == 0 && request->output.path;
    struct provenance provenance =
        describes ? result_provenance(&stage->query) : (struct provenance){0};
    provenance.results = &resources->results;
    const double start = timing_now();
    bool ok = open_sink(stage, &provenance, resources, error);
    ok = ok && compute(stage, context, request->output.path ? timing_now() - start : 0, error);
    if (ok && request->output.path && resources->output.kind == OUTPUT_CSV)
        ok = team_agree(context->team,
                        !describes || add_to_table(stage, &provenance, &resources->output, error),
                        error);
    result_provenance_free(&provenance);
    return ok;
}

bool stage_run(struct stage *stage, const struct request *request,
               struct stage_resources *resources, struct error *error)
{
    return stage_open(stage, request, resources, error) && stage_compute(stage, resources, error);
}

void stage_close(struct stage *stage)
{
    if (stage->sink)
        stage->sink->close(stage->sink);
    plan_free(&stage->plan);
    query_close(&stage->query);
    free(stage->outcome.histogram);
}
