#include "src/engine/job.h"

#include "src/engine/histogram_range.h"
#include "src/engine/pass.h"
#include "src/engine/planning.h"
#include "src/query/result_axes.h"

#include <stdlib.h>

static bool ranks_see_the_same(const struct job *job, struct error *error)
{
    const struct session *session = job->session;
    for (int i = 0; i < job->query.scope.inputs; i++) {
        struct input_identity identity;
        if (!team_agree(session->team, input_identify(&job->query.scope.input[i], &identity, error),
                        error))
            return false;
        int rank = team_first_different(session->team, &identity, sizeof identity);
        if (rank != 0)
            return FAIL(
                error,
                "%s is not the same file on rank 0 (%s) and rank %d (%s); use a shared file "
                "system, or copies that keep the modification time (cp -p, sbcast -p)",
                job->query.scope.input[i].name.file, session->all[0].host, rank,
                session->all[rank].host);
    }
    return true;
}

static bool create_output(struct job *job, struct error *error)
{
    const struct scope *scope = &job->query.scope;
    for (int i = 0; i < scope->operands; i++)
        if (file_set_includes(&scope->operand[i].files, job->output.name.file))
            return FAIL(error, ALSO_AN_INPUT, job->output.name.file);
    struct origin origin = result_origin(&job->query);
    bool ok = output_create(&job->output, job->query.request->force, &origin, error);
    result_origin_free(&origin);
    return ok;
}

static bool open_output(struct job *job, struct error *error)
{
    const struct query *query = &job->query;
    const struct request *request = query->request;
    const struct team *team = job->session->team;
    struct output *output = &job->output;
    if (!request->output)
        return true;
    output_begin(output);
    if (!team_agree(team, team->rank != 0 || create_output(job, error), error))
        return false;
    MPI_Bcast(&output->temp_file, sizeof output->temp_file, MPI_BYTE, 0, team->all);
    MPI_Bcast(output->offset, (int)output->slabs.count * query->format.variables, MPI_UINT64_T, 0,
              team->all);
    return team_agree(team, output_attach(output, error), error);
}

static bool inputs_unchanged(const struct job *job, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < job->query.scope.inputs; i++)
        ok = sources_unchanged(&job->query.scope.input[i].sources, error);
    return team_agree(job->session->team, ok, error);
}

static bool compute(struct job *job, double start, uint64_t disk_bytes_before, struct error *error)
{
    struct pipeline pipeline;
    bool ok = pipeline_open(&pipeline, job->session, &job->query, &job->plan, &job->output, error);
    if (job->query.along_axes && !job->query.request->output)
        pipeline.shared.printed = job->outcome.printed =
            allocate(outcome_printed_cells(&job->query), sizeof *job->outcome.printed);
    if (job->request.edges)
        pipeline.shared.histogram = job->outcome.histogram =
            allocate(job->request.bins + 3, sizeof(uint64_t));
    ok = team_agree(job->session->team, ok, error) &&
         pass_run(&pipeline, job->outcome.totals, error) && inputs_unchanged(job, error);
    if (ok) {
        job->outcome.totals->flagged[FLAG_EXCLUDED] += (int64_t)job->query.excluded;
        for (int i = 0; i < job->query.scope.inputs; i++) {
            atomic_bool *met = job->query.scope.input[i].met_unwritten;
            *met = team_max(job->session->team, *met);
        }
        outcome_combine_stored(&job->outcome, &pipeline);
        outcome_combine_measurements(&job->outcome, &pipeline, timing_now() - start,
                                     outcome_disk_bytes_so_far() - disk_bytes_before);
    }
    pipeline_close(&pipeline);
    return ok;
}

static bool sync_output(struct job *job, struct error *error)
{
    double start = timing_now();
    bool ok = team_agree(job->session->team, output_sync(&job->output, error), error);
    job->outcome.sync_seconds = timing_now() - start;
    return ok;
}

static bool name_output(struct job *job, struct error *error)
{
    const struct request *request = &job->request;
    struct output *output = &job->output;
    output->name = operand_output(
        request->output,
        request->variable || request->operation.figures == STATS_FIGURES ? "/" : "/result");
    output->names_dataset = strlen(output->name.file) + strlen(":/") < strlen(request->output);
    return team_agree(job->session->team,
                      operand_check_output(&output->name, request->output, error), error);
}

bool job_run(struct job *job, const struct request *request, const struct session *session,
             struct error *error)
{
    *job =
        (struct job){.session = session, .request = *request, .output.format = &job->query.format};
    if (request->output && !name_output(job, error))
        return false;
    if (request->earlier_output) {
        job->output.temp_file = *request->earlier_output;
        job->output.adding = true;
    }
    MPI_Barrier(session->team->all);
    double start = timing_now();
    uint64_t disk_bytes = outcome_disk_bytes_so_far();
    bool ok = histogram_find_edges(job, error) &&
              query_open(&job->query, &job->request, session->team,
                         (struct query_budgets){session->memory, session->device_memory}, error) &&
              ranks_see_the_same(job, error) &&
              planning_make(&job->query, session, job->output.name.file, &job->plan, error) &&
              open_output(job, error) && compute(job, start, disk_bytes, error) &&
              sync_output(job, error);
    if (!ok)
        temp_file_discard(&job->output.temp_file);
    return ok;
}

void job_evict_inputs(const struct job *job)
{
    for (int i = 0; i < job->query.scope.inputs; i++)
        sources_evict(&job->query.scope.input[i].sources);
}

void job_close(struct job *job)
{
    output_close(&job->output);
    plan_free(&job->plan);
    query_close(&job->query);
    free(job->outcome.printed);
    free(job->outcome.histogram);
    free(job->edges);
}
