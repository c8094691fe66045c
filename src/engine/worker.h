/* A worker is one thread's buffers, and the things it does with them: read a tile, compute on it,
 * and store a box of the result. */
#pragma once

#include "src/backend/workspace.h"
#include "src/engine/array_reader.h"
#include "src/engine/device/device_encoder.h"
#include "src/reduce/recount.h"
#include "src/write/sink.h"

/* What a rank's workers have in common. */
struct worker_shared {
    const struct query *query;
    const struct plan *plan;
    const struct backend *backend;
    const struct addresses *resident; /* on a device */
    struct sink *sink;                /* or null */
    struct share share;
    size_t stored_elements; /* the most that a worker stores at once */
    struct encoding_terms encoding;

    /* Null, or the step of the first axis that each position along it stands for. Steps that lie
     * apart can so share a tile; see slot_takes_any_steps. */
    const uint64_t *step_at;

    uint64_t *histogram; /* the words of its one cell */
    atomic_uint_fast64_t bytes_done;
};

/* True if the elements that tiles write stay on the device. */
static inline bool worker_keeps_tiles(const struct worker_shared *shared)
{
    return shared->encoding.keeps_tiles || request_stays_on_device(shared->query->request);
}

struct worker {
    struct worker_shared *shared; /* null until the worker is opened */
    struct array_reader *reader;  /* for each array */
    struct workspace workspace;
    struct buffer stored;        /* a box of the result, unless the workspace holds it */
    const struct box *generated; /* the tile in `stored`, in a job that generates */
    struct buffer fetched;       /* a chunk as it is stored, in a job that copies those */
    struct buffer kept;          /* on the device: a tile's elements, for an array that is there */
    void *writer;                /* the sink's */
    struct device_encoder encoder;

    /* For a pass to use, with cells that are this worker's alone. */
    struct accumulators own;
    struct recount recount;

    uint64_t values;    /* the elements that count in the cells that it finished */
    uint64_t recounted; /* those of the cells that it found in doubt */
    uint64_t device_chunks, device_bytes; /* that a device has decoded, and computed on, for it */
    uint64_t copied_chunks, encoded_chunks;
    uint64_t digest;
    struct phases phases;
};

/* Sets what a worker writes and keeps in memory in the planner's request. */
void worker_describe(const struct query *query, struct plan_request *request);

/* Start from a zeroed worker, and close it after a failure too. */
bool worker_open(struct worker *worker, struct worker_shared *shared, struct error *error);
void worker_close(struct worker *worker);

/* Adds a tile to the workspace's totals, and stores its elements if the job writes them. */
bool worker_total(struct worker *worker, const struct box *tile, struct error *error);

/* Adds a tile to cells. */
bool worker_add(struct worker *worker, const struct box *tile, const struct cell_target *target,
                struct error *error);

/* Waits until all its tiles are done, and fails if their values have raised a fault. */
bool worker_drain(struct worker *worker, struct error *error);

/* Takes a tile into a round of recounting. */
bool worker_recount(struct worker *worker, const struct box *tile, const struct cell_map *map,
                    struct recount *recount, struct error *error);

/* The sink may keep a box until the second of these is called. */
bool worker_write(struct worker *worker, const struct result_box *box, struct error *error);
bool worker_flush(struct worker *worker, struct error *error);
