/* A slot is the device's memory for one tile whose chunks the device decodes. For each such input
 * it has the chunks as they are stored, a list of them, and room for them decoded. */
#pragma once

#include "src/engine/worker.h"

/* Bounds the list that a worker makes on the host. */
enum { MAX_SLOT_CHUNKS = 8192 };

struct slot_layout {
    size_t bytes;
    struct slot_input {
        const struct input *input; /* null if the host reads it */
        size_t chunks;             /* the most that a tile meets */
        size_t stored, decoded;    /* offsets in the slot; the list follows the stored chunks */
    } input[MAX_ARRAYS];
};

/* The input of an array whose chunks a device can decode, or null. With `quickly`, only if threads
 * can also read them without taking turns in the library. */
const struct input *slot_takes(const struct query *query, int array, bool quickly);

/* True if a tile can consist of any steps of the first axis. The device must decode every array
 * that runs along that, and a chunk must have one step. */
bool slot_takes_any_steps(const struct query *query, const struct context *context);

/* Has no bytes if a device can decode no input of such tiles. */
struct slot_layout slot_layout_for(const struct query *query, const struct plan *plan,
                                   bool quickly);

/* For a worker whose workspace is attached. Reads a tile's chunks and queues their upload. Sets a
 * list for each array, or clears `*filled` if the tile is one for the host: a chunk is unwritten,
 * has skipped a filter or cannot be read. */
bool slot_fill(struct worker *worker, const struct slot_layout *layout, char *slot,
               const struct box *tile, struct chunk_list lists[MAX_ARRAYS], bool *filled,
               struct error *error);

/* Where an array of the slot's tile is, once it is decoded. */
struct decoded_chunks slot_decoded(const struct slot_layout *layout, const char *slot, int array);
