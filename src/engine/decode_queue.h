/* The tiles whose chunks a device decodes. A block of its threads decodes a chunk about as fast as
 * one core does, so it is fast only with hundreds at once.
 *
 * Workers fill slots with stored chunks. Once the device has nothing else to do, it decodes a
 * batch: all the filled slots, up to half of those there are. Workers then run the tiles of those
 * slots as they would any other, and the slots are free again. The queue tells each worker which of
 * these to do next, and when it had better take a tile on its own core. */
#ifndef CUDIST_DECODE_QUEUE_H
#define CUDIST_DECODE_QUEUE_H

#include "src/engine/session.h"
#include "src/engine/slot.h"

enum slot_state {
    SLOT_FREE,
    SLOT_FILLING,
    SLOT_FILLED,
    SLOT_DECODING,
    SLOT_DECODED,
    SLOT_RUNNING,
    SLOT_STATES
};

struct slot {
    char *memory;
    uint64_t index; /* of its tile */
    struct chunk_list lists[MAX_ARRAYS];
    enum slot_state state;
    struct slot *next; /* in the same state */
};

/* What a duty took, and how much of that went into copies to the device or waiting for them. */
struct duty_time {
    double seconds, waited;
};

struct decode_queue {
    const struct backend *backend;
    struct slot_layout layout;
    struct slot *slot;
    size_t slots; /* 0 if the device decodes nothing */
    int arrays, workers;
    bool cores_help;     /* by the user's settings */
    bool device_only;    /* a pass may set it between runs */
    double core_seconds; /* about what one core takes for a tile */

    struct buffer device, host;
    bool pinned;
    struct chunk_list
        *lists_on_device; /* a copy of `host`, which has those of each slot of the batch */
    struct event *uploaded, *started, *decoded;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct slot_line {
        struct slot *first, *last;
        size_t count;
    } line[SLOT_STATES];
    bool watched; /* a worker is waiting for the batch */
    int helpers;
    double help_seconds;     /* what the last of them took, or until then a generous guess */
    struct duty_time fill;   /* the mean of recent ones */
    double launched, landed; /* when the last batch was */
    double last_seconds, tile_seconds; /* of the last batch, and per tile of it */
    double seconds;                    /* of all batches, on the device */
};

/* Takes what the plan leaves of the device's budget, or as much as the rank's tiles can use, or
 * nothing if decoding there would not pay. Close it after a failure too. */
bool decode_queue_open(struct decode_queue *queue, const struct session *session,
                       const struct query *query, const struct plan *plan, int workers,
                       struct error *error);
void decode_queue_close(struct decode_queue *queue);

static inline bool decode_queue_lets_cores_help(const struct decode_queue *queue)
{
    return queue->cores_help && !queue->device_only;
}

enum duty {
    DUTY_FILL, /* the slot, with a new tile */
    DUTY_RUN,  /* the slot's tile; on the host's decoding if one of its lists has a bad verdict */
    DUTY_HELP, /* on the host alone: the slot's tile, or without a slot a new one */
    DUTY_ASK_AGAIN,
    DUTY_NONE_LEFT,
};

/* For any worker; it may wait a little. `new_tiles` are those that no worker has taken yet. Each of
 * the first three duties must be followed by decode_queue_done. */
bool decode_queue_next(struct decode_queue *queue, uint64_t new_tiles, struct phases *phases,
                       enum duty *duty, struct slot **slot, struct error *error);

/* `filled` is true if the duty has left a tile in its slot to be decoded. */
void decode_queue_done(struct decode_queue *queue, enum duty duty, struct slot *slot, bool filled,
                       struct duty_time time);

#endif
