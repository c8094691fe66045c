#include "src/engine/pipeline.h"

#include <stdlib.h>
#include <sys/param.h>

/* How long the main thread sleeps between its duties. Packets need it more often. */
static const double TICK_SECONDS = 5e-3, GATHER_TICK_SECONDS = 2e-4;

struct pass {
    struct pipeline *pipeline;
    pipeline_step *step;
    void *context;
    atomic_uint_fast64_t next;
    uint64_t end;
    atomic_int next_lane;
};

bool pipeline_open(struct pipeline *pipeline, struct job *job, struct error *error)
{
    const struct session *session = job->session;
    const struct output_format *format = &job->output.format;
    *pipeline = (struct pipeline){
        .shared.job = job,
        .lanes = MIN(job->plan.lanes, session_lanes(session)),
        .heartbeat = heartbeat_begin(session->team),
        .started = timing_now(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .idle = PTHREAD_COND_INITIALIZER,
    };
    pipeline->lane = allocate(pipeline->lanes, sizeof *pipeline->lane);
    sem_init(&pipeline->shared.cores, 0, session->mine.threads);
    size_t packet_bytes = writer_packet_bytes(format, job->plan.tile_cells);
    struct share *share = &pipeline->shared.share;
    share->grid = &job->plan.kept;
    share->count = team_share(session->team, share->grid->count, &share->first);
    return gather_open(&pipeline->shared.gather, session->team, &job->output, packet_bytes, error);
}

static void show_progress(const struct pipeline *pipeline, bool over)
{
    const struct job *job = pipeline->shared.job;
    const struct session *session = job->session;
    if (session->team->rank == 0 && session->show_progress)
        session->show_progress(session,
                               &(struct progress){pipeline->heartbeat.known.bytes,
                                                  box_count(&job->region) * job_element_bytes(job),
                                                  timing_now() - pipeline->started, over});
}

void pipeline_close(struct pipeline *pipeline)
{
    show_progress(pipeline, true);
    for (int i = 0; i < pipeline->lanes; i++)
        lane_close(&pipeline->lane[i]);
    free(pipeline->lane);
    gather_close(&pipeline->shared.gather);
    sem_destroy(&pipeline->shared.cores);
}

/* The first failure is the one reported. */
static void fail(struct pipeline *pipeline, const struct error *error)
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

/* A lane is opened by its thread, so that its memory is near the core and the first lane is at work
 * while later ones are being pinned. */
static void *work(void *argument)
{
    struct pass *pass = argument;
    struct pipeline *pipeline = pass->pipeline;
    struct lane *lane = &pipeline->lane[pass->next_lane++];
    struct error error;
    bool ok = lane->shared || lane_open(lane, &pipeline->shared, &error);
    while (ok && !pipeline->stopping) {
        uint64_t index = pass->next++;
        if (index >= pass->end)
            break;
        lane_take_core(lane);
        ok = pass->step(lane, index, pass->context, &error);
        lane_give_core(lane);
    }
    if (!ok)
        fail(pipeline, &error);
    count_running(pipeline, -1);
    return NULL;
}

/* The main thread's duties. Returns true once every rank has finished. */
static bool attend(struct pipeline *pipeline, bool finished)
{
    struct error error;
    if (!gather_poll(&pipeline->shared.gather, pipeline->stopping, &error))
        fail(pipeline, &error);
    struct tally mine = {pipeline->stopping, finished, (int64_t)pipeline->shared.bytes_done};
    bool all_finished = heartbeat_poll(&pipeline->heartbeat, mine);
    if (pipeline->heartbeat.known.failed > 0)
        pipeline->stopping = true;
    show_progress(pipeline, false);
    return all_finished;
}

static double tick(const struct pipeline *pipeline)
{
    return pipeline->shared.gather.in_use ? GATHER_TICK_SECONDS : TICK_SECONDS;
}

/* Waits up to a tick, and returns true if the lanes have ended. */
static bool lanes_ended(struct pipeline *pipeline)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += (long)(1e9 * tick(pipeline));
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&pipeline->lock);
    if (pipeline->running > 0)
        pthread_cond_timedwait(&pipeline->idle, &pipeline->lock, &until);
    bool ended = pipeline->running == 0;
    pthread_mutex_unlock(&pipeline->lock);
    return ended;
}

void pipeline_run(struct pipeline *pipeline, uint64_t first, uint64_t count, pipeline_step *step,
                  void *context)
{
    struct pass pass = {pipeline, step, context, first, first + count, 0};
    size_t wanted = MIN((uint64_t)pipeline->lanes, count), started = 0;
    pthread_t *threads = allocate(wanted, sizeof *threads);
    double start = timing_now();
    while (started < wanted && !pipeline->stopping) {
        count_running(pipeline, 1);
        int status = pthread_create(&threads[started], NULL, work, &pass);
        if (status == 0) {
            started++;
        } else {
            struct error error;
            error_set(&error, STATUS_FAILED, "cannot start a thread: %s; try fewer --threads",
                      strerror(status));
            fail(pipeline, &error);
            count_running(pipeline, -1);
        }
    }
    do
        attend(pipeline, false);
    while (!lanes_ended(pipeline));
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    pipeline->busy_seconds += timing_now() - start;
}

bool pipeline_settle(struct pipeline *pipeline, struct error *error)
{
    const struct team *team = pipeline->shared.job->session->team;
    /* Sleeping leaves the core to ranks that still work. The naps grow with the wait, and stay
     * short, because a round of the heartbeat takes several. */
    for (double start = timing_now(); !attend(pipeline, true);)
        timing_sleep(MIN((timing_now() - start) / 16, GATHER_TICK_SECONDS));
    struct tally last = pipeline->heartbeat.known;
    pipeline->heartbeat = heartbeat_begin(team);
    pipeline->heartbeat.known.bytes = last.bytes;
    if (pipeline->failed)
        *error = pipeline->error;
    return team_agree(team, !pipeline->failed, error);
}
