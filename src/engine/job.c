#include "src/engine/job.h"

#include "src/engine/pass.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

static bool ranks_see_the_same(const struct job *job, struct error *error)
{
    const struct session *session = job->session;
    for (int i = 0; i < job->query.request->operation.inputs; i++) {
        struct input_identity identity = input_identify(&job->query.input[i]);
        int rank = team_first_different(session->team, &identity, sizeof identity);
        if (rank != 0)
            return FAIL(
                error,
                "%s is not the same file on rank 0 (%s) and rank %d (%s); use a shared file "
                "system, or copies that keep the modification time (cp -p, sbcast -p)",
                job->query.input[i].name.file, session->all[0].host, rank, session->all[rank].host);
    }
    return true;
}

/* Each thing that a cell keeps takes at least a word. Stacking frames saves moving those, but moves
 * the elements once more, so it pays where they are well over the elements' size. */
static bool cells_outweigh_input(const struct query *query)
{
    return __builtin_popcount(query->task.keeps) * sizeof(uint64_t) >
           2 * query_element_bytes(query);
}

/* Says whose chunks the planner has refused, and returns false. */
static bool blame_largest_chunk(const struct job *job, const struct plan_request *request,
                                struct error *error)
{
    const struct input *inputs = job->query.input;
    const struct input *input =
        &inputs[reader_bytes(&inputs[1]) > reader_bytes(&inputs[0]) || !request->input_chunk[0]];
    const uint64_t output_bytes = request->output_chunk
                                      ? box_count(request->output_chunk) *
                                                (request->cell_bytes + request->stored_item_bytes) +
                                            encoder_bytes(&job->query.format)
                                      : 0;
    if (input->needs.unit.ndim && output_bytes <= reader_bytes(input) + input->needs.shared_bytes)
        return FAIL_IN_INPUT(error, input);
    if (request->output_chunk && error->status == STATUS_FAILED)
        text_append(error->text, sizeof error->text, ", or --chunks smaller than %s",
                    box_describe(&job->query.format.chunk).text);
    return FAIL_WITHIN(error, "%s", job->output.name.file ? job->output.name.file : "the result");
}

/* Per element of a launch: its inputs, its mapped value and the kernels' scratch. */
static uint64_t device_item_bytes(const struct query *query, const struct backend *backend)
{
    enum { SAMPLE = 1 << 10 };
    const struct task *task = &query->task;
    const plane_set planes = query_has_cells(query) ? query->reduction.planes : 0;
    if (!backend->is_device)
        return 0;
    return query_element_bytes(query) +
           (task->map != MAP_NONE ? dtype_size(task->mapped.type) : 0) +
           divide_up(backend->scratch_bytes(task, planes, SAMPLE), SAMPLE);
}

/* Collective. Tiles that a device may decode are kept so small that they leave most of its budget
 * for slots, and that a slot can list their chunks. */
static void leave_room_for_slots(const struct job *job, struct plan_request *request)
{
    const struct session *session = job->session;
    const uint64_t share =
        request->device_budget / 8 / request->workers / MAX(request->device_item_bytes, 1);
    uint64_t elements = request->best_tile_elements;
    bool decodes = false;
    for (int i = 0; i < job->query.request->operation.inputs; i++) {
        const struct input *input = &job->query.input[i];
        struct chunk_format format;
        if (!session->backend->is_device || session->decode == DECODE_CPU ||
            !slot_takes(input, session->decode == DECODE_AUTO, &format))
            continue;
        const uint64_t per_chunk =
            box_count(&input->region) / MAX(input->dataset.chunks.grid.count, 1);
        elements = MIN(elements, MIN(share, MAX_SLOT_CHUNKS / 2 * per_chunk));
        decodes = true;
    }
    request->best_tile_elements = team_min(session->team, MAX(elements, 1));
    request->device_decodes = team_max(session->team, decodes);
}

/* From values that are the same on every rank, so that it fails on all or none. */
static bool make_plan(struct job *job, struct error *error)
{
    const struct team *team = job->session->team;
    const struct backend *backend = job->session->backend;
    struct query *query = &job->query;
    const struct box output_chunk = query_output_chunk(query);
    const uint64_t element_bytes = query_element_bytes(query);
    struct plan_request request = {
        .region = query->region,
        .reduced = query_has_cells(query) ? query->reduced : 0,
        .output_chunk = query->format.chunked ? &output_chunk : NULL,
        .ranks = team->ranks,
        .budget = job->session->memory,
        .device_budget = job->session->device_memory,
    };
    /* Collective calls stand apart, since C leaves the order within an initializer open. */
    request.workers = (int)team_max(team, job->session->mine.threads);
    request.best_tile_elements = team_max(team, backend->tile_bytes) / element_bytes;
    request.best_buffer_elements =
        team_max(team,
                 query_has_cells(query) ? backend->cells_buffer_bytes : backend->buffer_bytes) /
        element_bytes;
    request.best_tile_cells = team_max(team, backend->tile_cells);
    request.best_tile_steps = cells_outweigh_input(query) ? team_min(team, backend->tile_steps) : 1;
    for (int i = 0; i < query->request->operation.inputs; i++)
        input_prepare(&query->input[i]);
    worker_describe(query, &request);
    request.device_item_bytes = team_max(team, device_item_bytes(query, backend));
    leave_room_for_slots(job, &request);
    request.rank_bytes = team_max(team, request.rank_bytes);
    return plan_make(&request, &job->plan, error) || blame_largest_chunk(job, &request, error);
}

static bool open_output(struct job *job, struct error *error)
{
    const struct query *query = &job->query;
    const struct request *request = query->request;
    const struct team *team = job->session->team;
    struct output *output = &job->output;
    if (!request->output)
        return true;
    const struct origin origin = {request->command_line, request->operation.inputs, query->input,
                                  query->reduced, query->dropped};
    if (!team_agree(team, team->rank != 0 || output_create(output, request->force, &origin, error),
                    error))
        return false;
    MPI_Bcast(&output->temp_file, sizeof output->temp_file, MPI_BYTE, 0, team->all);
    MPI_Bcast(output->offset, MAX_VARIABLES, MPI_UINT64_T, 0, team->all);
    return team_agree(team, output_attach(output, error), error);
}

static bool inputs_unchanged(const struct job *job, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < job->query.request->operation.inputs; i++)
        ok = sources_unchanged(&job->query.input[i].sources, error);
    return team_agree(job->session->team, ok, error);
}

static size_t printed_cells(const struct query *query)
{
    return box_count(&query->format.shape) * query->reduction.figures;
}

static void combine_stored(struct job *job, struct pipeline *pipeline)
{
    const struct team *team = job->session->team;
    struct outcome *outcome = &job->outcome;
    phase_begin(PHASE_COMBINE);
    for (int i = 0; i < pipeline->workers; i++)
        outcome->digest ^= pipeline->worker[i].digest;
    if (job->query.request->digest)
        combine_words(team, (int64_t *)&outcome->digest, 1, MPI_BXOR);
    if (outcome->printed)
        combine_words(team, (int64_t *)outcome->printed,
                      printed_cells(&job->query) * (sizeof *outcome->printed / sizeof(int64_t)),
                      MPI_BOR);
    phase_end(&pipeline->phases, PHASE_COMBINE);
}

/* What this process has had fetched from storage rather than from the page cache. */
static uint64_t disk_bytes_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_inblock * 512;
}

/* A rank's time in a phase is the mean over its threads. */
static void combine_measurements(struct job *job, const struct pipeline *pipeline, double seconds,
                                 uint64_t disk_bytes)
{
    const struct team *team = job->session->team;
    struct outcome *outcome = &job->outcome;
    struct phases sum = {{0}};
    struct work_counts *counts = &outcome->counts;
    int used = 0;
    counts->disk_bytes = disk_bytes;
    for (const struct worker *worker = pipeline->worker;
         worker < pipeline->worker + pipeline->workers; worker++) {
        used += worker->shared != NULL;
        counts->host_chunks +=
            worker->reader[0].datasets.chunks_read + worker->reader[1].datasets.chunks_read;
        counts->device_chunks += worker->device_chunks;
        counts->device_bytes += worker->device_bytes;
        counts->recounted += worker->recounted;
        for (int p = 0; p < PHASE_COUNT; p++)
            sum.seconds[p] += worker->phases.seconds[p];
    }
    int threads = MAX(used, 1);
    for (int p = 0; p < PHASE_COUNT; p++)
        outcome->phase[p] =
            combine_range(team, sum.seconds[p] / threads + pipeline->phases.seconds[p]);
    outcome->work_seconds = combine_range(team, seconds).max;
    outcome->busy_seconds = combine_range(team, pipeline->busy_seconds);
    outcome->bytes_read = combine_range(team, (double)pipeline->shared.bytes_done);
    outcome->device_decode_seconds = combine_range(team, pipeline->queue.seconds);
    outcome->device_memory =
        team_max(team, job->session->backend->is_device
                           ? job->plan.device_bytes + pipeline->queue.device.bytes
                           : 0);
    combine_words(team, (int64_t *)counts, sizeof *counts / sizeof(int64_t), MPI_SUM);
}

static bool compute(struct job *job, double start, uint64_t disk_bytes_before, struct error *error)
{
    struct pipeline pipeline;
    bool ok = pipeline_open(&pipeline, job->session, &job->query, &job->plan, &job->output, error);
    if (job->query.along_axes && !job->query.request->output)
        pipeline.shared.printed = job->outcome.printed =
            allocate(printed_cells(&job->query), sizeof *job->outcome.printed);
    ok = team_agree(job->session->team, ok, error) &&
         pass_run(&pipeline, &job->outcome.totals, error) && inputs_unchanged(job, error);
    if (ok) {
        combine_stored(job, &pipeline);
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
    *job = (struct job){.session = session, .output.format = &job->query.format};
    if (request->output)
        job->output.name = operand_output(
            request->output, request->operation.figures == STATS_FIGURES ? "/" : "/result");
    MPI_Barrier(session->team->all);
    double start = timing_now();
    uint64_t disk_bytes = disk_bytes_so_far();
    bool ok = team_agree(session->team, query_open(&job->query, request, session->memory, error),
                         error) &&
              ranks_see_the_same(job, error) && make_plan(job, error) && open_output(job, error) &&
              compute(job, start, disk_bytes, error) && sync_output(job, error);
    if (!ok)
        temp_file_discard(&job->output.temp_file);
    return ok;
}

void job_evict_inputs(const struct job *job)
{
    for (int i = 0; i < job->query.request->operation.inputs; i++)
        sources_evict(&job->query.input[i].sources);
}

void job_close(struct job *job)
{
    output_close(&job->output);
    query_close(&job->query);
    free(job->outcome.printed);
}
