#include "src/engine/outcome.h"

#include <sys/param.h>
#include <sys/resource.h>

size_t outcome_printed_cells(const struct query *query)
{
    return box_count(&query->format.shape) * query->reduction.figures;
}

void outcome_combine_stored(struct outcome *outcome, struct pipeline *pipeline)
{
    const struct team *team = pipeline->session->team;
    phase_begin(PHASE_COMBINE);
    for (int i = 0; i < pipeline->workers; i++)
        outcome->digest ^= pipeline->worker[i].digest;
    if (pipeline->shared.query->request->digest)
        combine_words(team, (int64_t *)&outcome->digest, 1, MPI_BXOR);
    if (outcome->printed)
        combine_words(team, (int64_t *)outcome->printed,
                      outcome_printed_cells(pipeline->shared.query) *
                          (sizeof *outcome->printed / sizeof(int64_t)),
                      MPI_BOR);
    phase_end(&pipeline->phases, PHASE_COMBINE);
}

uint64_t outcome_disk_bytes_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_inblock * 512;
}

static void count_chunks(struct work_counts *counts, const struct reader *reader)
{
    counts->host_chunks += reader->datasets.chunks_read;
    if (reader->input && !reader->input->needs.decodes)
        counts->chunks_in_parts += reader->datasets.chunks_read;
}

/* A rank's time in a phase is the mean over its threads. */
void outcome_combine_measurements(struct outcome *outcome, const struct pipeline *pipeline,
                                  double seconds, uint64_t disk_bytes)
{
    const struct team *team = pipeline->session->team;
    struct phases sum = {{0}};
    struct work_counts *counts = &outcome->counts;
    int used = 0;
    counts->disk_bytes = disk_bytes;
    for (const struct worker *worker = pipeline->worker;
         worker < pipeline->worker + pipeline->workers; worker++) {
        used += worker->shared != NULL;
        for (int i = 0; worker->shared && i < pipeline->shared.query->computation->arrays; i++)
            count_chunks(counts, &worker->reader[i].reader);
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
    outcome->passes += team_max(team, pipeline->passes);
    outcome->work_seconds = combine_range(team, seconds).max;
    outcome->busy_seconds = combine_range(team, pipeline->busy_seconds);
    outcome->bytes_read = combine_range(team, (double)pipeline->shared.bytes_done);
    outcome->device_decode_seconds = combine_range(team, pipeline->queue.seconds);
    outcome->device_memory =
        team_max(team, pipeline->session->backend->is_device
                           ? pipeline->shared.plan->device_bytes + pipeline->queue.device.bytes +
                                 pipeline->residence.memory.bytes
                           : 0);
    combine_words(team, (int64_t *)counts, sizeof *counts / sizeof(int64_t), MPI_SUM);
}
