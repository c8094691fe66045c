#include "src/engine/job.h"

#include "src/core/totals.h"
#include "src/engine/combine.h"
#include "src/engine/define.h"
#include "src/engine/panel.h"
#include "src/engine/passes.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

uint64_t job_element_bytes(const struct job *job)
{
    uint64_t bytes = 0;
    for (int i = 0; i < job->task.inputs; i++)
        bytes += dtype_size(job->task.input[i].type);
    return bytes;
}

static bool ranks_see_the_same(const struct job *job, struct error *error)
{
    const struct session *session = job->session;
    for (int i = 0; i < job->request->operation.inputs; i++) {
        struct input_identity identity = input_identify(&job->input[i]);
        int rank = team_first_different(session->team, &identity, sizeof identity);
        if (rank != 0)
            return FAIL(
                error,
                "%s is not the same file on rank 0 (%s) and rank %d (%s); use a shared file "
                "system, or copies that keep the modification time (cp -p, sbcast -p)",
                job->input[i].name.file, session->all[0].host, rank, session->all[rank].host);
    }
    return true;
}

/* From values that are the same on every rank, so that it fails on all or none. */
static bool make_plan(struct job *job, struct error *error)
{
    const struct session *session = job->session;
    const struct output_format *format = &job->output.format;
    struct plan_request request = {
        .region = job->region,
        .reduced = job->reduced,
        .output_chunk = format->chunked ? &format->chunk : NULL,
        .ranks = session->team->ranks,
        .lanes = (int)team_max(session->team, session_lanes(session)),
        .panel_cell_bytes = panel_cell_bytes(&job->task),
        .budget = session->memory,
    };
    for (int i = 0; i < job->request->operation.inputs; i++) {
        input_prepare(&job->input[i]);
        request.input_chunk[i] = job->input[i].needs.unit.ndim ? &job->input[i].needs.unit : NULL;
        request.rank_bytes += job->input[i].needs.shared_bytes;
    }
    lane_measure(job, &request);
    request.tile_bytes = team_max(session->team, lane_tile_bytes(job)) / job->task.inputs;
    request.rank_bytes = team_max(session->team, request.rank_bytes);
    if (plan_make(&request, &job->plan, error))
        return true;
    const struct input *input = &job->input[!request.input_chunk[0]];
    return input->needs.unit.ndim ? FAIL_IN_INPUT(error, input)
                                  : FAIL_WITHIN(error, "%s", job->output.name.file);
}

static bool open_output(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    const struct team *team = job->session->team;
    struct output *output = &job->output;
    if (!request->output) {
        if (job->along_axes)
            job->outcome.cells = allocate(box_count(&output->format.shape), sizeof(int64_t));
        return true;
    }
    struct origin origin = {request->command_line,
                            request->operation.inputs,
                            job->input,
                            job->task.map,
                            job->along_axes && job->task.reduce == REDUCE_SUM &&
                                !request->operation.mean,
                            job->reduced};
    if (!team_agree(team, team->rank != 0 || output_create(output, request->force, &origin, error),
                    error))
        return false;
    MPI_Bcast(&output->temp_file, sizeof output->temp_file, MPI_BYTE, 0, team->all);
    MPI_Bcast(&output->offset, 1, MPI_UINT64_T, 0, team->all);
    return team_agree(team, output_attach(output, error), error);
}

static bool inputs_unchanged(const struct job *job, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < job->request->operation.inputs; i++)
        ok = sources_unchanged(&job->input[i].sources, error);
    return team_agree(job->session->team, ok, error);
}

static void combine_results(struct job *job, struct pipeline *pipeline)
{
    const struct team *team = job->session->team;
    struct outcome *outcome = &job->outcome;
    phase_begin(PHASE_COMBINE);
    for (int i = 0; i < pipeline->lanes; i++) {
        totals_merge(&outcome->totals, &pipeline->lane[i].totals);
        outcome->digest ^= pipeline->lane[i].digest;
    }
    combine_totals(team, &outcome->totals);
    if (job->request->digest)
        combine_words(team, (int64_t *)&outcome->digest, 1, MPI_BXOR);
    /* Each cell is zero on every rank but the one that finished it. */
    if (outcome->cells)
        combine_words(team, outcome->cells, box_count(&job->output.format.shape), MPI_BOR);
    phase_end(&pipeline->phases, PHASE_COMBINE);
}

/* What this process has had fetched from storage rather than from the page cache. */
static uint64_t disk_bytes_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_inblock * 512;
}

/* A rank's time in a phase is the mean over its threads. Lanes beyond those share a core. */
static void combine_measurements(struct job *job, const struct pipeline *pipeline, double seconds,
                                 uint64_t disk_bytes)
{
    const struct team *team = job->session->team;
    struct outcome *outcome = &job->outcome;
    struct phases sum = {{0}};
    int64_t counts[2] = {0, (int64_t)disk_bytes};
    int used = 0;
    for (const struct lane *lane = pipeline->lane; lane < pipeline->lane + pipeline->lanes;
         lane++) {
        used += lane->shared != NULL;
        counts[0] +=
            (int64_t)(lane->reader[0].datasets.chunks_read + lane->reader[1].datasets.chunks_read);
        for (int p = 0; p < PHASE_COUNT; p++)
            sum.seconds[p] += lane->phases.seconds[p];
    }
    int threads = MIN(MAX(used, 1), job->session->mine.threads);
    for (int p = 0; p < PHASE_COUNT; p++)
        outcome->phase[p] =
            combine_range(team, sum.seconds[p] / threads + pipeline->phases.seconds[p]);
    outcome->work_seconds = combine_range(team, seconds).max;
    outcome->busy_seconds = combine_range(team, pipeline->busy_seconds);
    outcome->bytes_read = combine_range(team, (double)pipeline->shared.bytes_done);
    combine_words(team, counts, 2, MPI_SUM);
    outcome->chunks_read = counts[0];
    outcome->disk_bytes = counts[1];
}

static bool compute(struct job *job, double start, uint64_t disk_bytes_before, struct error *error)
{
    struct pipeline pipeline;
    bool ok = team_agree(job->session->team, pipeline_open(&pipeline, job, error), error) &&
              (job->along_axes ? pass_along_axes : pass_whole)(&pipeline, error) &&
              inputs_unchanged(job, error);
    if (ok) {
        combine_results(job, &pipeline);
        combine_measurements(job, &pipeline, timing_now() - start,
                             disk_bytes_so_far() - disk_bytes_before);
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

bool job_run(struct job *job, const struct request *request, const struct session *session,
             struct error *error)
{
    *job = (struct job){.request = request, .session = session};
    MPI_Barrier(session->team->all);
    double start = timing_now();
    uint64_t disk_bytes = disk_bytes_so_far();
    bool ok = team_agree(session->team, job_define(job, error), error) &&
              ranks_see_the_same(job, error) && make_plan(job, error) && open_output(job, error) &&
              compute(job, start, disk_bytes, error) && sync_output(job, error);
    if (!ok)
        temp_file_discard(&job->output.temp_file);
    return ok;
}

void job_evict_inputs(const struct job *job)
{
    for (int i = 0; i < job->request->operation.inputs; i++)
        sources_evict(&job->input[i].sources);
}

void job_close(struct job *job)
{
    output_close(&job->output);
    for (int i = 0; i < 2; i++)
        input_close(&job->input[i]);
    free(job->outcome.cells);
}
