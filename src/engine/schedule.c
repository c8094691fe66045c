#include "src/engine/schedule.h"

#include <sys/param.h>

static bool uses_queue(const struct schedule *schedule)
{
    return schedule->tile && schedule->queue->slots > 0;
}

/* The tile's inputs are those decoded in `slot`, unless that is null. */
static bool act(const struct schedule *schedule, struct worker *worker, uint64_t index,
                bool on_host, const struct slot *slot, struct error *error)
{
    struct workspace *workspace = &worker->workspace;
    workspace->on_host = on_host;
    for (int i = 0; slot && i < schedule->queue->arrays; i++) {
        workspace->decoded[i] = slot_decoded(&schedule->queue->layout, slot->memory, i);
        worker->device_chunks += slot->lists[i].count;
    }
    bool ok = schedule->action(worker, index, schedule->context, error);
    workspace->on_host = false;
    memset(workspace->decoded, 0, sizeof workspace->decoded);
    return ok;
}

/* The worker's clocks, less an earlier reading of them. */
static struct duty_time time_since(const struct worker *worker, struct duty_time start)
{
    return (struct duty_time){timing_now() - start.seconds,
                              worker->phases.seconds[PHASE_COPY] - start.waited};
}

static struct duty_time time_now(const struct worker *worker)
{
    return time_since(worker, (struct duty_time){0, 0});
}

/* What a worker has seen a tile take on the device and on its own core, in seconds; 0 until it has.
 * The device's time includes waiting for PCIe, and so falls as the cores take more. */
struct tile_times {
    double device, host;
    double idle; /* what it has waited for the device, less what it has since spent on the host */
};

/* The other cores slow down while a tile is uploaded, which its worker's own clock does not show.
 * So the device has to be quicker than the host by this factor. */
static const double DEVICE_MARGIN = 1.25;

/* One worker tries the host for all, which would otherwise leave PCIe idle together.
 *
 * A core that would only wait adds to the rate even at a quarter of the speed, unless the others
 * would run out of tiles before it is done. */
static bool host_pays(struct schedule *schedule, struct tile_times *times, uint64_t index)
{
    const double tiles_left_each = (double)(schedule->end - index) / schedule->queue->workers;
    if (times->host == 0)
        times->host = schedule->host_seconds;
    if (times->host == 0)
        return times->idle > 0 && !atomic_exchange(&schedule->host_tried, true);
    return times->host < DEVICE_MARGIN * times->device ||
           (times->host < times->idle && times->host < MIN(tiles_left_each, 4) * times->device);
}

/* The other place's time is slowly forgotten, so that it is tried again, and the later the worse it
 * was. */
static void note_time(struct tile_times *times, bool on_host, struct duty_time time)
{
    double *used = on_host ? &times->host : &times->device;
    *used = *used > 0 ? (*used + time.seconds) / 2 : time.seconds;
    *(on_host ? &times->device : &times->host) *= 0.997;
    /* Some waiting is only the time that the driver's calls take. */
    times->idle = MAX(times->idle + (on_host ? -time.seconds : time.waited - time.seconds / 16), 0);
}

/* A worker that finds another attaching does not wait for it. It does where a tile may take its
 * core far longer than the wait: with a program, or with tables of counters. */
static bool attach_in_turn(struct schedule *schedule, struct workspace *workspace,
                           struct error *error)
{
    const struct computation *computation = workspace->setup.computation;
    if (workspace->attached || computation->program.instructions > 0 ||
        computation->task.keeps & KEEP_COUNTERS)
        return workspace_attach(workspace, error);
    if (!spin_try_lock(&schedule->attaching))
        return true;
    const bool ok = workspace_attach(workspace, error);
    spin_unlock(&schedule->attaching);
    return ok;
}

/* The first index goes by the worker's number, so that from one band to the next it may meet the
 * chunk that it still holds. The time of its first tile on the device does not count, since the
 * driver may be loading the kernel. */
static bool take_indices(struct schedule *schedule, struct worker *worker, int number,
                         struct error *error)
{
    const struct session *session = schedule->session;
    const bool may_help = schedule->tile && session->backend->is_device &&
                          decode_queue_lets_cores_help(schedule->queue);
    struct workspace *workspace = &worker->workspace;
    struct tile_times times = {0};
    bool is_warm = false;
    for (uint64_t index = schedule->first + number; index < schedule->end && !*schedule->stopping;
         index = schedule->next++) {
        if (may_help && !attach_in_turn(schedule, workspace, error))
            return false;
        const bool on_host =
            may_help && (!workspace->attached || (is_warm && host_pays(schedule, &times, index)));
        const struct duty_time start = time_now(worker);
        if (!act(schedule, worker, index, on_host, NULL, error))
            return false;
        if (is_warm)
            note_time(&times, on_host, time_since(worker, start));
        if (is_warm && on_host)
            schedule->host_seconds = times.host;
        is_warm = workspace->attached;
    }
    return true;
}

/* A tile that the device cannot decode, or has rejected, is decoded by the host, which names any
 * fault. */
static bool do_duty(struct schedule *schedule, struct worker *worker, enum duty duty,
                    struct slot *slot, bool *filled, struct error *error)
{
    if (duty == DUTY_RUN) {
        bool decoded = true;
        for (int i = 0; i < schedule->queue->arrays; i++)
            decoded &= slot->lists[i].verdict == VERDICT_DECODED;
        return act(schedule, worker, slot->index, false, decoded ? slot : NULL, error);
    }
    const uint64_t index = duty == DUTY_HELP && slot ? slot->index : schedule->next++;
    if (index >= schedule->end)
        return true;
    if (duty == DUTY_HELP)
        return act(schedule, worker, index, true, NULL, error);
    const struct box tile = schedule->tile(worker->shared->plan, index, schedule->context);
    slot->index = index;
    return slot_fill(worker, &schedule->queue->layout, slot->memory, &tile, slot->lists, filled,
                     error) &&
           (*filled || act(schedule, worker, index, false, NULL, error));
}

/* The driver pins the buffers sooner if no copy or launch comes between them. */
static bool attach_together(struct schedule *schedule, struct workspace *workspace,
                            struct error *error)
{
    const bool was_attached = workspace->attached;
    spin_lock(&schedule->attaching);
    const bool ok = workspace_attach(workspace, error);
    spin_unlock(&schedule->attaching);
    schedule->attached++;
    while (!was_attached && schedule->attached < schedule->workers && !*schedule->stopping)
        sched_yield();
    return ok;
}

static bool take_duties(struct schedule *schedule, struct worker *worker, struct error *error)
{
    struct decode_queue *queue = schedule->queue;
    if (!attach_together(schedule, &worker->workspace, error))
        return false;
    while (!*schedule->stopping) {
        const uint64_t next = schedule->next;
        enum duty duty;
        struct slot *slot;
        bool filled = false;
        if (!decode_queue_next(queue, schedule->end - MIN(next, schedule->end), &worker->phases,
                               &duty, &slot, error))
            return false;
        if (duty == DUTY_NONE_LEFT)
            break;
        if (duty == DUTY_ASK_AGAIN)
            continue;
        const struct duty_time start = time_now(worker);
        bool ok = do_duty(schedule, worker, duty, slot, &filled, error);
        decode_queue_done(queue, duty, slot, ok && filled, time_since(worker, start));
        if (!ok)
            return false;
    }
    return true;
}

void schedule_begin(struct schedule *schedule, size_t workers)
{
    schedule->workers = workers;
    schedule->next = schedule->first + (uses_queue(schedule) ? 0 : workers);
}

bool schedule_work(struct schedule *schedule, struct worker *worker, int number,
                   struct error *error)
{
    return uses_queue(schedule) ? take_duties(schedule, worker, error)
                                : take_indices(schedule, worker, number, error);
}
