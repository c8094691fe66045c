/* The tiles whose chunks a device decodes. A block of its threads decodes a chunk about as fast as
 * one core does, so it is fast only with hundreds at once.
 *
 * Workers fill slots with stored chunks. Once the device has nothing else to do, it decodes a
 * batch: all the filled slots, up to half of those there are. Workers then run the tiles of those
 * slots as they would any other, and the slots are free again. The queue tells each worker which of
 * these to do next. */
#pragma once

#include "src/engine/context.h"
#include "src/engine/device/slot.h"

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

struct decode_queue {
    const struct backend *backend;
    struct slot_layout layout;
    struct slot *slot;
    size_t slots; /* 0 if the device decodes nothing */
    int arrays;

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

    double seconds; /* of all batches, on the device */
};

/* Takes the `room` that is left on the device, or as much as the rank's tiles can use, or
 * nothing if decoding there would not pay. Close it after a failure too. */
bool decode_queue_open(struct decode_queue *queue, const struct context *context,
                       const struct query *query, const struct plan *plan, int workers,
                       uint64_t room, struct error *error);
void decode_queue_close(struct decode_queue *queue);

/* For any worker. It gives a slot that is SLOT_FILLING, to be filled with a new tile, or
 * SLOT_RUNNING, whose tile is to be run. Otherwise it gives null, perhaps after a short wait, and
 * sets `*is_over` if it will give no more. `new_tiles` are those that no worker has taken yet. */
bool decode_queue_next(struct decode_queue *queue, uint64_t new_tiles, struct phases *phases,
                       struct slot **slot, bool *is_over, struct error *error);

/* Gives such a slot back. `filled` is true if it now has a tile to be decoded. */
void decode_queue_done(struct decode_queue *queue, struct slot *slot, bool filled);
