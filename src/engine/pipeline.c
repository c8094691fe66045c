#include "src/engine/pipeline.h"

#include "src/engine/feeding.h"
#include "src/format/lock.h"

#include <fenv.h>
#include <stdlib.h>
#include <sys/param.h>

/* How long the main thread sleeps between its duties. A sink may need it more often. */
static const double TICK_SECONDS = 5e-3, SHORT_TICK_SECONDS = 2e-4;

/* Each run starts its threads anew. With stacks of this size, which are those that
 * `ulimit -s unlimited` gives, glibc keeps them for the next. */
#define STACK_BYTES (2 * MIB)

struct crew {
    struct pipeline *pipeline;
    struct schedule schedule;
    atomic_int next_worker;
};

struct sink_terms pipeline_sink_terms(const struct team *team, const struct query *query,
                                      const struct plan *plan)
{
    const bool one_cell = query->along_axes && !query_has_cells(query);
    struct sink_terms terms = {team, &query->format, .share.grid = &plan->kept,
                               .box_elements = one_cell ? 1
                                                        : box_count(&plan->stored) *
                                                              query_chunk_groups(query) *
                                                              query_chunk_layers(query)};
    terms.batch_bytes = plan->batch_bytes;
    terms.share.count = team_share(team, plan->kept.count, &terms.share.first);
    return terms;
}

bool pipeline_open(struct pipeline *pipeline, const struct context *context,
                   const struct query *query, const struct plan *plan, struct sink *sink,
                   struct error *error)
{
    const struct sink_terms terms = pipeline_sink_terms(context->team, query, plan);
    *pipeline = (struct pipeline){
        .context = context,
        .shared = {.query = query,
                   .plan = plan,
                   .backend = context->backend,
                   .resident = &pipeline->residence.addresses,
                   .sink = sink,
                   .share = terms.share,
                   .stored_elements = terms.box_elements},
        .workers = MIN(plan->workers, context->mine.threads),
        .heartbeat = heartbeat_begin(context->team),
        .passes = 1,
        .expected_passes = 1,
        .elements = box_count(query_region(query)),
        .started = timing_now(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .idle = PTHREAD_COND_INITIALIZER,
    };
    pipeline->worker = allocate(pipeline->workers, sizeof *pipeline->worker);
    uint64_t room =
        context->device_memory -
        MIN(plan->device_bytes + residence_bytes(query->computation), context->device_memory);
    if (!residence_open(&pipeline->residence, context->backend, query->computation, error))
        return false;
    for (int i = 0; i < query->computation->arrays; i++)
        if (query_feed_of(query, i))
            pipeline->residence.addresses.gathered[i] = &query_feed_of(query, i)->held;
    return encoding_terms_choose(&pipeline->shared.encoding, context, query, plan, sink, &room,
                                 error) &&
           decode_queue_open(&pipeline->queue, context, query, plan, pipeline->workers, room,
                             error);
}

static void show_progress(const struct pipeline *pipeline, bool over)
{
    const struct query *query = pipeline->shared.query;
    const struct context *context = pipeline->context;
    const uint64_t done = pipeline->heartbeat.known.bytes;
    const uint64_t total =
        pipeline->elements * query_element_bytes(query) * pipeline->expected_passes;
    const struct progress progress = {done, MAX(total, done), timing_now() - pipeline->started,
                                      over};
    if (context->team->rank == 0 && context->show_progress)
        context->show_progress(context, &progress);
}

void pipeline_close(struct pipeline *pipeline)
{
    show_progress(pipeline, true);
    for (int i = 0; i < pipeline->workers; i++)
        worker_close(&pipeline->worker[i]);
    free(pipeline->worker);
    decode_queue_close(&pipeline->queue);
    residence_close(&pipeline->residence);
}

void pipeline_expect(struct pipeline *pipeline, uint64_t elements)
{
    pipeline->elements = elements;
    pipeline->shared.bytes_done = 0;
    pipeline->heartbeat = heartbeat_begin(pipeline->context->team);
}

void pipeline_keep_totals(struct pipeline *pipeline, bool keep)
{
    for (struct worker *worker = pipeline->worker; worker < pipeline->worker + pipeline->workers;
         worker++) {
        for (int i = 0; keep && i < task_totals(&pipeline->shared.query->computation->task); i++)
            totals_merge(&pipeline->totals[i], &worker->workspace.totals[i]);
        memset(worker->workspace.totals, 0, sizeof worker->workspace.totals);
    }
}

/* The first failure is the one reported. */
void pipeline_fail(struct pipeline *pipeline, const struct error *error)
{
    pthread_mutex_lock(&pipeline->lock);
    if (!pipeline->failed)
        pipeline->error = *error;
    pipeline->failed = true;
    pipeline->stopping = true;
    pthread_mutex_unlock(&pipeline->lock);
}

static void count_running(struct pipeline *pipeline, int change)
{
    pthread_mutex_lock(&pipeline->lock);
    pipeline->running += change;
    if (pipeline->running == 0)
        pthread_cond_signal(&pipeline->idle);
    pthread_mutex_unlock(&pipeline->lock);
}

/* A worker is opened by its thread, so that its memory is near the core. */
static void *work(void *argument)
{
    struct crew *crew = argument;
    struct pipeline *pipeline = crew->pipeline;
    const int number = crew->next_worker++;
    struct worker *worker = &pipeline->worker[number];
    struct error error;
    /* Results must not depend on the rounding of whichever thread has started this one. */
    fesetenv(FE_DFL_ENV);
    bool ok = (worker->shared || worker_open(worker, &pipeline->shared, &error)) &&
              schedule_work(&crew->schedule, worker, number, &error);
    if (!ok || !worker_drain(worker, &error) || !worker_flush(worker, &error))
        pipeline_fail(pipeline, &error);
    count_running(pipeline, -1);
    return NULL;
}

/* The main thread's duties. Returns true once every rank has finished. */
static bool attend(struct pipeline *pipeline, bool finished)
{
    struct sink *sink = pipeline->shared.sink;
    struct error error;
    if (sink && sink->attend && !sink->attend(sink, pipeline->stopping, &error))
        pipeline_fail(pipeline, &error);
    if (pipeline->context->stop && *pipeline->context->stop && !finished) {
        error_set(&error, STATUS_FAILED, "interrupted");
        pipeline_fail(pipeline, &error);
    }
    struct tally mine = {pipeline->stopping, finished, (int64_t)pipeline->shared.bytes_done};
    bool all_finished = heartbeat_poll(&pipeline->heartbeat, mine);
    if (pipeline->heartbeat.known.failed > 0)
        pipeline->stopping = true;
    show_progress(pipeline, false);
    return all_finished;
}

static double tick(const struct pipeline *pipeline)
{
    return pipeline->shared.sink && pipeline->shared.sink->attend ? SHORT_TICK_SECONDS
                                                                  : TICK_SECONDS;
}

/* Waits up to a tick, and returns true if the workers have ended. */
static bool workers_ended(struct pipeline *pipeline)
{
    const struct timespec until = timing_deadline(tick(pipeline));
    pthread_mutex_lock(&pipeline->lock);
    if (pipeline->running > 0)
        pthread_cond_timedwait(&pipeline->idle, &pipeline->lock, &until);
    bool ended = pipeline->running == 0;
    pthread_mutex_unlock(&pipeline->lock);
    return ended;
}

struct box pipeline_only_tile(const struct plan *plan, uint64_t index, void *context)
{
    (void)context;
    return plan_tile(plan, index, 0);
}

static void run_workers(struct pipeline *pipeline, uint64_t first, uint64_t count,
                        pipeline_tile *tile, pipeline_action *action, void *context)
{
    size_t wanted = MIN((uint64_t)pipeline->workers, count), started = 0;
    struct crew crew = {pipeline,
                        {.cores_may_compute = pipeline->context->decode == WHERE_AUTO &&
                                              !worker_keeps_tiles(&pipeline->shared) &&
                                              feeding_depth(pipeline->shared.query) == 0,
                         .queue = &pipeline->queue,
                         .stopping = &pipeline->stopping,
                         .tile = tile,
                         .action = action,
                         .context = context,
                         .first = first,
                         .end = first + count},
                        0};
    schedule_begin(&crew.schedule, wanted);
    pthread_t *threads = allocate(wanted, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const int times_locked = formats_let_go();
    double start = timing_now();
    while (started < wanted && !pipeline->stopping) {
        count_running(pipeline, 1);
        int status = pthread_create(&threads[started], &attributes, work, &crew);
        if (status == 0) {
            started++;
        } else {
            struct error error;
            error_set(&error, STATUS_FAILED, "cannot start a thread: %s; try fewer --threads",
                      strerror(status));
            pipeline_fail(pipeline, &error);
            count_running(pipeline, -1);
        }
    }
    do
        attend(pipeline, false);
    while (!workers_ended(pipeline));
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    formats_take_back(times_locked);
    pthread_attr_destroy(&attributes);
    free(threads);
    pipeline->busy_seconds += timing_now() - start;
}

void pipeline_run(struct pipeline *pipeline, uint64_t first, uint64_t count,
                  pipeline_action *action, void *context)
{
    run_workers(pipeline, first, count, NULL, action, context);
}

static void run_rounds(struct pipeline *pipeline, uint64_t first, uint64_t count,
                       pipeline_tile *tile, bool computes, pipeline_action *action, void *context)
{
    const struct worker_shared *shared = &pipeline->shared;
    struct error error;
    uint64_t done = 0;
    do {
        uint64_t round = count - done;
        if (round > 0 && !pipeline->stopping && feeding_depth(shared->query) > 0 &&
            !feeding_begin_round(shared->query, shared->plan, tile, context, first + done, &round,
                                 &error))
            pipeline_fail(pipeline, &error);
        run_workers(pipeline, first + done, round, computes ? tile : NULL, action, context);
        done += round;
    } while (done < count && !pipeline->stopping);
}

void pipeline_run_tiles(struct pipeline *pipeline, uint64_t first, uint64_t count,
                        pipeline_tile *tile, pipeline_action *action, void *context)
{
    run_rounds(pipeline, first, count, tile, true, action, context);
}

void pipeline_read_tiles(struct pipeline *pipeline, uint64_t first, uint64_t count,
                         pipeline_tile *tile, pipeline_action *action, void *context)
{
    run_rounds(pipeline, first, count, tile, false, action, context);
}

bool pipeline_settle(struct pipeline *pipeline, struct error *error)
{
    const struct team *team = pipeline->context->team;
    /* Sleeping leaves the core to ranks that still work. The naps grow with the wait, and stay
     * short, because a round of the heartbeat takes several. */
    for (double start = timing_now(); !attend(pipeline, true);)
        timing_sleep(MIN((timing_now() - start) / 16, SHORT_TICK_SECONDS));
    struct tally last = pipeline->heartbeat.known;
    pipeline->heartbeat = heartbeat_begin(team);
    pipeline->heartbeat.known.bytes = last.bytes;
    if (pipeline->failed)
        *error = pipeline->error;
    return team_agree(team, !pipeline->failed, error);
}
