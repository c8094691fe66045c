#include "src/engine/decode_queue.h"

#include "src/backend/residence.h"

#include <stdlib.h>
#include <sys/param.h>

/* What libdeflate and the kernels make of typical data on one core, in bytes a second. */
#define CORE_RATE 4e8

/* A batch should be so large that the time of its slowest chunk is a small part of it. */
#define BEST_BATCH_BYTES GIB
#define MAX_BATCH_BYTES (4 * GIB)

/* Decoding on the device pays from so many chunks in a batch, and so many bytes in all, for each
 * core that would otherwise do it. */
#define LEAST_CHUNKS_PER_WORKER 4
#define LEAST_BYTES_PER_WORKER (8 * MIB)

/* Bounds the lists, for small tiles. */
enum { MAX_SLOTS = 4096 };

static size_t batch_limit(size_t slots)
{
    return divide_up(slots, 2);
}

static size_t list_bytes(const struct decode_queue *queue, size_t slots)
{
    return queue->arrays * batch_limit(slots) * sizeof(struct chunk_list);
}

/* Enough for two batches, each of which fills the device a whole number of times. */
static size_t choose_slots(struct decode_queue *queue, const struct session *session,
                           const struct plan *plan, size_t resident_bytes)
{
    uint64_t chunks = 0, bytes = 0;
    for (const struct slot_input *own = queue->layout.input;
         own < queue->layout.input + queue->arrays; own++) {
        chunks += own->input ? own->chunks : 0;
        bytes += own->input ? own->chunks * own->input->needs.format.bytes : 0;
    }
    if (bytes == 0 || chunks == 0)
        return 0;
    const uint64_t at_once = queue->backend->chunks_at_once();
    const uint64_t fillings = divide_up(BEST_BATCH_BYTES, at_once * (bytes / chunks));
    const uint64_t batch = MAX(MIN(fillings * at_once / chunks, MAX_BATCH_BYTES / bytes), 1);
    const uint64_t tiles = divide_up(plan->kept.count * plan->steps.count, session->team->ranks);
    const uint64_t room =
        session->device_memory - MIN(plan->device_bytes + resident_bytes, session->device_memory);
    const uint64_t slots = MIN(MIN(2 * MIN(batch, tiles), MAX_SLOTS),
                               room / (queue->layout.bytes + list_bytes(queue, 1)));
    const bool pays =
        batch_limit(slots) * chunks >= (uint64_t)LEAST_CHUNKS_PER_WORKER * queue->workers &&
        tiles * bytes >= LEAST_BYTES_PER_WORKER * queue->workers;
    queue->core_seconds = (double)bytes / CORE_RATE;
    queue->help_seconds = 2 * queue->core_seconds;
    return pays || session->decode == DECODE_GPU ? MIN(slots, tiles) : 0;
}

static void join_line(struct decode_queue *queue, struct slot *slot, enum slot_state state)
{
    struct slot_line *line = &queue->line[state];
    *(line->first ? &line->last->next : &line->first) = slot;
    line->last = slot;
    line->count++;
    slot->state = state;
    slot->next = NULL;
}

/* Slots that a worker holds are counted, but stand in no line. */
static struct slot *move_first(struct decode_queue *queue, enum slot_state from, enum slot_state to)
{
    struct slot *slot = queue->line[from].first;
    queue->line[from].first = slot->next;
    queue->line[from].count--;
    slot->state = to;
    if (to == SLOT_FILLING || to == SLOT_RUNNING)
        queue->line[to].count++;
    else
        join_line(queue, slot, to);
    return slot;
}

bool decode_queue_open(struct decode_queue *queue, const struct session *session,
                       const struct query *query, const struct plan *plan, int workers,
                       struct error *error)
{
    const struct backend *backend = session->backend;
    *queue = (struct decode_queue){.backend = backend,
                                   .arrays = query->computation->arrays,
                                   .workers = workers,
                                   .cores_help = session->decode == DECODE_AUTO,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
    if (!backend->is_device || session->decode == DECODE_CPU)
        return true;
    queue->layout = slot_layout_for(query, plan, session->decode == DECODE_AUTO);
    const size_t slots = choose_slots(queue, session, plan, residence_bytes(query->computation)),
                 slot_bytes = queue->layout.bytes;
    if (slots == 0)
        return true;
    if (!buffer_open(&queue->host, list_bytes(queue, slots), error))
        return false;
    queue->pinned = backend->pin(&queue->host, error);
    if (!queue->pinned || !backend->open_event(false, &queue->uploaded, error) ||
        !backend->open_event(true, &queue->started, error) ||
        !backend->open_event(true, &queue->decoded, error))
        return false;
    /* Another program may have taken the memory since the budget was set. The cores can do the
     * work. */
    if (!backend->open_memory(&queue->device, slots * slot_bytes + list_bytes(queue, slots),
                              error)) {
        queue->device = (struct buffer){0};
        return session->decode == DECODE_AUTO;
    }
    queue->lists_on_device = (struct chunk_list *)((char *)queue->device.data + slots * slot_bytes);
    queue->slot = allocate(slots, sizeof *queue->slot);
    queue->slots = slots;
    for (size_t i = 0; i < slots; i++) {
        queue->slot[i].memory = (char *)queue->device.data + i * slot_bytes;
        join_line(queue, &queue->slot[i], SLOT_FREE);
    }
    return true;
}

void decode_queue_close(struct decode_queue *queue)
{
    const struct backend *backend = queue->backend;
    struct event *events[] = {queue->uploaded, queue->started, queue->decoded, NULL};
    if (queue->pinned) {
        backend->close_memory(&queue->device);
        backend->unpin(&queue->host);
    }
    for (size_t i = 0; events[i]; i++)
        backend->close_event(events[i]);
    buffer_close(&queue->host);
    free(queue->slot);
}

/* The batch goes into the queue of all kernels, so it comes after those that read what its slots
 * held before. */
static bool launch_batch(struct decode_queue *queue, struct error *error)
{
    const struct backend *backend = queue->backend;
    const size_t slots = MIN(queue->line[SLOT_FILLED].count, batch_limit(queue->slots));
    struct chunk_list *lists = queue->host.data;
    unsigned count = 0, most = 0;
    for (size_t i = 0; i < slots; i++) {
        const struct slot *slot = move_first(queue, SLOT_FILLED, SLOT_DECODING);
        for (const struct chunk_list *list = slot->lists; list < slot->lists + queue->arrays;
             list++) {
            if (list->count > 0)
                lists[count++] = *list;
            most = MAX(most, list->count);
        }
    }
    const size_t bytes = count * sizeof *lists;
    queue->launched = timing_now();
    spin_lock(&queue_turn);
    bool ok = backend->copy(QUEUE_UPLOAD, queue->lists_on_device, lists, bytes, error) &&
              backend->mark(QUEUE_UPLOAD, queue->uploaded, error) &&
              backend->follow(QUEUE_COMPUTE, queue->uploaded, error) &&
              backend->mark(QUEUE_COMPUTE, queue->started, error) &&
              backend->decode(queue->lists_on_device, count, most, error) &&
              backend->copy(QUEUE_COMPUTE, lists, queue->lists_on_device, bytes, error) &&
              backend->mark(QUEUE_COMPUTE, queue->decoded, error);
    spin_unlock(&queue_turn);
    return ok;
}

static bool land_batch(struct decode_queue *queue, struct error *error)
{
    const struct chunk_list *landed = queue->host.data;
    const size_t slots = queue->line[SLOT_DECODING].count;
    for (size_t i = 0; i < slots; i++) {
        struct slot *slot = move_first(queue, SLOT_DECODING, SLOT_DECODED);
        for (struct chunk_list *list = slot->lists; list < slot->lists + queue->arrays; list++)
            if (list->count > 0)
                *list = *landed++;
    }
    queue->landed = timing_now();
    pthread_cond_broadcast(&queue->changed);
    if (!queue->backend->elapsed(queue->started, queue->decoded, &queue->last_seconds, error))
        return false;
    queue->tile_seconds = queue->last_seconds / (double)MAX(slots, 1);
    queue->seconds += queue->last_seconds;
    return true;
}

/* The seconds from one filled slot to the next. */
static double filling_pace(const struct decode_queue *queue)
{
    return queue->fill.seconds / queue->workers;
}

/* Even a small batch takes as long as one chunk does. So if all the tiles still to come would be
 * filled during this batch, and fit in it, the run ends sooner if it waits for them. The wait is
 * bounded, since a worker may have to decode such a tile itself. */
static bool rest_is_near(const struct decode_queue *queue, uint64_t new_tiles)
{
    const uint64_t rest = new_tiles + queue->line[SLOT_FILLING].count;
    return rest > 0 && rest + queue->line[SLOT_FILLED].count <= batch_limit(queue->slots) &&
           (double)rest * filling_pace(queue) < queue->last_seconds &&
           timing_now() - queue->landed < 2 * queue->last_seconds;
}

/* The next batch waits until the tiles of the last are queued, since their kernels are short and
 * would have to wait for all of it. Slots that a worker is running are not waited for: it may be
 * writing. */
static bool advance(struct decode_queue *queue, uint64_t new_tiles, struct error *error)
{
    const struct slot_line *line = queue->line;
    bool passed = false;
    if (line[SLOT_DECODING].count > 0 && !queue->watched &&
        (!queue->backend->has_passed(queue->decoded, &passed, error) ||
         (passed && !land_batch(queue, error))))
        return false;
    return line[SLOT_FILLED].count == 0 ||
           line[SLOT_DECODING].count + line[SLOT_DECODED].count > 0 ||
           rest_is_near(queue, new_tiles) || launch_batch(queue, error);
}

/* True if a batch takes longer than a core does for a tile, as on codes that are slow to fall into
 * step. A worker that helps is then back before it is missed. */
static bool device_is_slow(const struct decode_queue *queue)
{
    return fmax(queue->last_seconds, timing_now() - queue->launched) > queue->core_seconds;
}

/* For a device that is not slow, and takes a new tile every `pace` seconds. Most workers must stay
 * to feed it, and none may end after it. */
static bool can_spare_worker(const struct decode_queue *queue, uint64_t new_tiles, double pace)
{
    return queue->helpers < queue->workers / 4 && (double)new_tiles * pace > queue->help_seconds;
}

/* If filling is so much waiting, three quarters of the workers can keep PCIe just as busy. */
static bool uploads_hold_workers_up(const struct decode_queue *queue)
{
    return queue->fill.waited > queue->fill.seconds / 3;
}

/* The driver queues kernels for one thread at a time, so more workers would only wait for it while
 * PCIe rests. That does no harm once the next batch is full. */
static bool enough_are_running(const struct decode_queue *queue)
{
    const struct slot_line *line = queue->line;
    return line[SLOT_RUNNING].count >= 2 &&
           line[SLOT_FILLING].count + line[SLOT_FILLED].count < batch_limit(queue->slots);
}

/* One idle worker waits for the batch. The others sleep, but not so long as to miss a failure. */
static bool idle(struct decode_queue *queue, struct error *error)
{
    if (queue->watched || queue->line[SLOT_DECODING].count == 0) {
        const struct timespec until = timing_deadline(2e-3);
        pthread_cond_timedwait(&queue->changed, &queue->lock, &until);
        return true;
    }
    queue->watched = true;
    pthread_mutex_unlock(&queue->lock);
    bool ok = queue->backend->wait(queue->decoded, error);
    pthread_mutex_lock(&queue->lock);
    queue->watched = false;
    return ok && land_batch(queue, error);
}

static enum duty choose_duty(struct decode_queue *queue, uint64_t new_tiles, struct slot **slot)
{
    const struct slot_line *line = queue->line;
    const bool cores_help = decode_queue_lets_cores_help(queue),
               may_help = cores_help && queue->watched;
    const bool may_fill = new_tiles > 0 && line[SLOT_FREE].count > 0;
    if (line[SLOT_DECODED].count > 0 && !(may_fill && enough_are_running(queue))) {
        *slot = move_first(queue, SLOT_DECODED, SLOT_RUNNING);
        return DUTY_RUN;
    }
    if (cores_help && uploads_hold_workers_up(queue) &&
        can_spare_worker(queue, new_tiles, filling_pace(queue)))
        return DUTY_HELP;
    if (may_fill) {
        *slot = move_first(queue, SLOT_FREE, SLOT_FILLING);
        return DUTY_FILL;
    }
    if (may_help && new_tiles > 0 &&
        (device_is_slow(queue) || can_spare_worker(queue, new_tiles, queue->tile_seconds)))
        return DUTY_HELP;
    if (may_help && line[SLOT_FILLED].count > 0 && device_is_slow(queue)) {
        *slot = move_first(queue, SLOT_FILLED, SLOT_RUNNING);
        return DUTY_HELP;
    }
    return new_tiles == 0 && line[SLOT_FREE].count + line[SLOT_RUNNING].count == queue->slots
               ? DUTY_NONE_LEFT
               : DUTY_ASK_AGAIN;
}

bool decode_queue_next(struct decode_queue *queue, uint64_t new_tiles, struct phases *phases,
                       enum duty *duty, struct slot **slot, struct error *error)
{
    *slot = NULL;
    phase_begin(PHASE_COPY);
    pthread_mutex_lock(&queue->lock);
    bool ok = advance(queue, new_tiles, error);
    *duty = ok ? choose_duty(queue, new_tiles, slot) : DUTY_NONE_LEFT;
    queue->helpers += *duty == DUTY_HELP;
    if (*duty == DUTY_ASK_AGAIN)
        ok = idle(queue, error);
    else if (*duty == DUTY_NONE_LEFT)
        pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    phase_end(phases, PHASE_COPY);
    return ok;
}

/* The mean starts at zero and moves slowly, since the first fills also wait for the driver. */
static void note_fill(struct decode_queue *queue, struct duty_time time)
{
    const double weight = 0.25 / queue->workers;
    queue->fill.seconds += weight * (time.seconds - queue->fill.seconds);
    queue->fill.waited += weight * (time.waited - queue->fill.waited);
}

void decode_queue_done(struct decode_queue *queue, enum duty duty, struct slot *slot, bool filled,
                       struct duty_time time)
{
    pthread_mutex_lock(&queue->lock);
    if (duty == DUTY_HELP) {
        queue->helpers--;
        queue->help_seconds = time.seconds;
    }
    if (filled)
        note_fill(queue, time);
    if (slot) {
        queue->line[slot->state].count--;
        join_line(queue, slot, filled ? SLOT_FILLED : SLOT_FREE);
        pthread_cond_signal(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
}
