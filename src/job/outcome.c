#include "src/job/outcome.h"

#include <sys/param.h>

static void add_range(struct range *sum, struct range more)
{
    *sum = (struct range){sum->min + more.min, sum->mean + more.mean, sum->max + more.max};
}

void measurements_add(struct measurements *sum, const struct measurements *more)
{
    sum->bytes += more->bytes;
    sum->counts.host_chunks += more->counts.host_chunks;
    sum->counts.device_chunks += more->counts.device_chunks;
    sum->counts.chunks_in_parts += more->counts.chunks_in_parts;
    sum->counts.device_bytes += more->counts.device_bytes;
    sum->counts.copied_chunks += more->counts.copied_chunks;
    sum->counts.encoded_chunks += more->counts.encoded_chunks;
    sum->counts.encoded_on_device += more->counts.encoded_on_device;
    sum->counts.recounted += more->counts.recounted;
    add_range(&sum->busy, more->busy);
    add_range(&sum->device_decoding, more->device_decoding);
    for (int p = 0; p < PHASE_COUNT; p++)
        add_range(&sum->phase[p], more->phase[p]);
}

static void count_work(struct work_counts *counts, const struct worker *worker)
{
    for (int i = 0; worker->shared && i < worker->shared->query->computation->arrays; i++) {
        const struct reader *reader = &worker->reader[i].reader;
        counts->host_chunks += reader->boxes.chunks_read;
        if (reader->input && !reader->input->needs.decodes)
            counts->chunks_in_parts += reader->boxes.chunks_read;
    }
    counts->device_chunks += worker->device_chunks;
    counts->device_bytes += worker->device_bytes;
    counts->copied_chunks += worker->copied_chunks;
    counts->encoded_chunks += worker->encoded_chunks;
    counts->encoded_on_device += worker->encoder.device.data ? worker->encoded_chunks : 0;
    counts->recounted += worker->recounted;
}

/* A rank's time in a phase is the mean over its threads. */
void outcome_measure(struct outcome *outcome, const struct pipeline *pipeline)
{
    const struct team *team = pipeline->context->team;
    struct measurements *measured = &outcome->measured;
    struct phases sum = {{0}};
    int threads = 0;
    uint64_t encoders_bytes = 0;
    for (const struct worker *worker = pipeline->worker;
         worker < pipeline->worker + pipeline->workers; worker++) {
        threads += worker->shared != NULL;
        encoders_bytes += worker->encoder.device.bytes;
        outcome->digest ^= worker->digest;
        count_work(&measured->counts, worker);
        for (int p = 0; p < PHASE_COUNT; p++)
            sum.seconds[p] += worker->phases.seconds[p];
    }
    for (int p = 0; p < PHASE_COUNT; p++)
        measured->phase[p] =
            team_range(team, sum.seconds[p] / MAX(threads, 1) + pipeline->phases.seconds[p]);
    measured->bytes = query_bytes(pipeline->shared.query);
    measured->busy = team_range(team, pipeline->busy_seconds);
    measured->device_decoding = team_range(team, pipeline->queue.seconds);
    team_reduce(team, (int64_t *)&measured->counts, sizeof measured->counts / sizeof(int64_t),
                BY_SUM);
    team_reduce(team, (int64_t *)&outcome->digest, 1, BY_XOR);
    outcome->passes = team_max(team, pipeline->passes);
    outcome->bytes_read = team_range(team, (double)pipeline->shared.bytes_done);
    outcome->device_memory =
        team_max(team, pipeline->context->backend->is_device
                           ? pipeline->shared.plan->device_bytes + pipeline->queue.device.bytes +
                                 pipeline->residence.memory.bytes + encoders_bytes
                           : 0);
}
