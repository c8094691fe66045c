#include "src/engine/device/decode_queue.h"

#include <stdlib.h>
#include <sys/param.h>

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
static size_t choose_slots(const struct decode_queue *queue, const struct context *context,
                           const struct plan *plan, uint64_t workers, uint64_t room)
{
    uint64_t chunks = 0, bytes = 0;
    for (const struct slot_input *own = queue->layout.input;
         own < queue->layout.input + queue->arrays; own++) {
        chunks += own->input ? own->chunks : 0;
        bytes += own->input ? own->chunks * own->input->needs.format.bytes : 0;
    }
    if (bytes == 0 || chunks == 0)
        return 0;
    const uint64_t at_once = queue->backend->chunks_at_once(queue->backend);
    const uint64_t fillings = divide_up(BEST_BATCH_BYTES, at_once * (bytes / chunks));
    const uint64_t batch = MAX(MIN(fillings * at_once / chunks, MAX_BATCH_BYTES / bytes), 1);
    const uint64_t tiles = divide_up(plan->kept.count * plan->steps.count, context->team->ranks);

    const uint64_t slots = MIN(MIN(2 * MIN(batch, tiles), MAX_SLOTS),
                               room / (queue->layout.bytes + list_bytes(queue, 1)));
    const bool pays = batch_limit(slots) * chunks >= LEAST_CHUNKS_PER_WORKER * workers &&
                      tiles * bytes >= LEAST_BYTES_PER_WORKER * workers;
    return pays || context->decode == WHERE_GPU ? MIN(slots, tiles) : 0;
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

bool decode_queue_open(struct decode_queue *queue, const struct context *context,
                       const struct query *query, const struct plan *plan, int workers,
                       uint64_t room, struct error *error)
{
    const struct backend *backend = context->backend;
    *queue = (struct decode_queue){.backend = backend,
                                   .arrays = query->computation->arrays,

                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
    if (!backend->is_device || context->decode == WHERE_CPU)
        return true;
    queue->layout = slot_layout_for(query, plan, context->decode == WHERE_AUTO);
    const size_t slots = choose_slots(queue, context, plan, workers, room),
                 slot_bytes = queue->layout.bytes;
    if (slots == 0)
        return true;
    if (!buffer_open(&queue->host, list_bytes(queue, slots), error))
        return false;
    queue->pinned = backend->pin(backend, &queue->host, error);
    if (!queue->pinned || !backend->open_event(backend, false, &queue->uploaded, error) ||
        !backend->open_event(backend, true, &queue->started, error) ||
        !backend->open_event(backend, true, &queue->decoded, error))
        return false;
    /* Another program may have taken the memory since the budget was set. The cores can do the
     * work. */
    if (!backend->open_memory(backend, &queue->device,
                              slots * slot_bytes + list_bytes(queue, slots), error)) {
        queue->device = (struct buffer){0};
        return context->decode == WHERE_AUTO;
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
        backend->close_memory(backend, &queue->device);
        backend->unpin(backend, &queue->host);
    }
    for (size_t i = 0; events[i]; i++)
        backend->close_event(backend, events[i]);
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

    spin_lock(backend->turn);
    bool ok = backend->copy(backend, QUEUE_UPLOAD, queue->lists_on_device, lists, bytes, error) &&
              backend->mark(backend, QUEUE_UPLOAD, queue->uploaded, error) &&
              backend->follow(backend, QUEUE_COMPUTE, queue->uploaded, error) &&
              backend->mark(backend, QUEUE_COMPUTE, queue->started, error) &&
              backend->decode(backend, queue->lists_on_device, count, most, error) &&
              backend->copy(backend, QUEUE_COMPUTE, lists, queue->lists_on_device, bytes, error) &&
              backend->mark(backend, QUEUE_COMPUTE, queue->decoded, error);
    spin_unlock(backend->turn);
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
    pthread_cond_broadcast(&queue->changed);
    double seconds = 0;
    const bool ok =
        queue->backend->elapsed(queue->backend, queue->started, queue->decoded, &seconds, error);
    queue->seconds += seconds;
    return ok;
}

/* The next batch waits until the tiles of the last are queued, since their kernels are short and
 * would have to wait for all of it. Slots that a worker is running are not waited for: it may be
 * writing. */
static bool advance(struct decode_queue *queue, struct error *error)
{
    const struct slot_line *line = queue->line;
    bool passed = false;
    if (line[SLOT_DECODING].count > 0 && !queue->watched &&
        (!queue->backend->has_passed(queue->backend, queue->decoded, &passed, error) ||
         (passed && !land_batch(queue, error))))
        return false;
    return line[SLOT_FILLED].count == 0 ||
           line[SLOT_DECODING].count + line[SLOT_DECODED].count > 0 || launch_batch(queue, error);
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
    bool ok = queue->backend->wait(queue->backend, queue->decoded, error);
    pthread_mutex_lock(&queue->lock);
    queue->watched = false;
    return ok && land_batch(queue, error);
}

static struct slot *choose_slot(struct decode_queue *queue, uint64_t new_tiles)
{
    const bool may_fill = new_tiles > 0 && queue->line[SLOT_FREE].count > 0;
    if (queue->line[SLOT_DECODED].count > 0 && !(may_fill && enough_are_running(queue)))
        return move_first(queue, SLOT_DECODED, SLOT_RUNNING);
    return may_fill ? move_first(queue, SLOT_FREE, SLOT_FILLING) : NULL;
}

bool decode_queue_next(struct decode_queue *queue, uint64_t new_tiles, struct phases *phases,
                       struct slot **slot, bool *is_over, struct error *error)
{
    const struct slot_line *line = queue->line;
    phase_begin(PHASE_COPY);
    pthread_mutex_lock(&queue->lock);
    bool ok = advance(queue, error);
    *slot = ok ? choose_slot(queue, new_tiles) : NULL;
    *is_over = !ok || (!*slot && new_tiles == 0 &&
                       line[SLOT_FREE].count + line[SLOT_RUNNING].count == queue->slots);
    if (*is_over)
        pthread_cond_broadcast(&queue->changed);
    else if (!*slot)
        ok = idle(queue, error);
    pthread_mutex_unlock(&queue->lock);
    phase_end(phases, PHASE_COPY);
    return ok;
}

void decode_queue_done(struct decode_queue *queue, struct slot *slot, bool filled)
{
    pthread_mutex_lock(&queue->lock);
    queue->line[slot->state].count--;
    join_line(queue, slot, filled ? SLOT_FILLED : SLOT_FREE);
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}
