#include "src/engine/schedule.h"

#include <sched.h>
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

/* Two thirds of the workers fill PCIe. In a job without a program or counters, the others add up to
 * a third to the rate by computing on their own cores. */
static bool stays_on_host(const struct schedule *schedule, const struct computation *computation,
                          int number)
{
    const bool is_light =
        (computation->program.instructions == 0 || computation->native != OP_LOAD) &&
        !(computation->task.keeps & KEEP_COUNTERS);
    return schedule->tile && schedule->cores_may_compute && is_light && number % 3 == 1;
}

/* The first index goes by the worker's number, so that from one band to the next it may meet the
 * chunk that it still holds. */
static bool take_indices(struct schedule *schedule, struct worker *worker, int number,
                         struct error *error)
{
    const bool on_host = stays_on_host(schedule, worker->shared->query->computation, number);
    bool ok = true;
    for (uint64_t index = schedule->first + number;
         ok && index < schedule->end && !*schedule->stopping; index = schedule->next++)
        ok = act(schedule, worker, index, on_host, NULL, error);
    return ok;
}

/* A tile that the device has rejected is decoded by the host, which names the fault. */
static bool run_slot(const struct schedule *schedule, struct worker *worker,
                     const struct slot *slot, struct error *error)
{
    bool decoded = true;
    for (int i = 0; i < schedule->queue->arrays; i++)
        decoded &= slot->lists[i].verdict == VERDICT_DECODED;
    return act(schedule, worker, slot->index, false, decoded ? slot : NULL, error);
}

/* So is one that the device cannot decode. */
static bool fill_slot(struct schedule *schedule, struct worker *worker, struct slot *slot,
                      bool *filled, struct error *error)
{
    slot->index = schedule->next++;
    if (slot->index >= schedule->end)
        return true;
    const struct box tile = schedule->tile(worker->shared->plan, slot->index, schedule->context);
    return slot_fill(worker, &schedule->queue->layout, slot->memory, &tile, slot->lists, filled,
                     error) &&
           (*filled || act(schedule, worker, slot->index, false, NULL, error));
}

/* The driver pins the workers' buffers sooner if no copy or launch comes between them. So none
 * starts before all have theirs. */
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

static bool take_slots(struct schedule *schedule, struct worker *worker, struct error *error)
{
    bool ok = attach_together(schedule, &worker->workspace, error), is_over = false;
    while (ok && !is_over && !*schedule->stopping) {
        const uint64_t next = schedule->next;
        struct slot *slot;
        bool filled = false;
        ok = decode_queue_next(schedule->queue, schedule->end - MIN(next, schedule->end),
                               &worker->phases, &slot, &is_over, error);
        if (!slot)
            continue;
        ok = slot->state == SLOT_RUNNING ? run_slot(schedule, worker, slot, error)
                                         : fill_slot(schedule, worker, slot, &filled, error);
        decode_queue_done(schedule->queue, slot, ok && filled);
    }
    return ok;
}

void schedule_begin(struct schedule *schedule, size_t workers)
{
    schedule->workers = workers;
    schedule->next = schedule->first + (uses_queue(schedule) ? 0 : workers);
}

bool schedule_work(struct schedule *schedule, struct worker *worker, int number,
                   struct error *error)
{
    return uses_queue(schedule) ? take_slots(schedule, worker, error)
                                : take_indices(schedule, worker, number, error);
}
