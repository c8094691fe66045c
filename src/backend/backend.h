/* A back end is memory, and kernels that run on it. All back ends give the same bits.
 *
 * A device has memory of its own and works beside the host: its copies and kernels are put into
 * queues, each of which keeps its order, and events tie the queues to each other and to the host.
 * The CPU has none of that. It launches on the host's memory and returns when it is done, and the
 * members for devices are null. Any thread may call any function. */
#pragma once

#include "kernels/common/encoding_batch.h"
#include "kernels/common/kernel.h"
#include "kernels/common/moves.h"
#include "kernels/common/strided_copy.h"
#include "src/core/buffer.h"
#include "src/core/spin_lock.h"

/* Places that share one of a device's buffers start as a buffer of its own would, so that every
 * load is aligned and no two have a cache line in common. */
enum { PLACE_ALIGNMENT = 256 };

/* One worker's chunks seldom fill a GPU, so several are encoded beside each other. */
enum { ENCODE_QUEUES = 4 };

enum queue {
    QUEUE_UPLOAD,
    QUEUE_COMPUTE,
    QUEUE_DOWNLOAD,
    QUEUE_ENCODE, /* the first of them */
    QUEUE_COUNT = QUEUE_ENCODE + ENCODE_QUEUES,
};

/* A place in a queue. One that was never marked has passed. */
struct event;

/* Each has a header in kernels/common. */
struct finishing;
struct finishing_counts;
struct slide;

/* What `cudist bench` sets the kernels against. */
enum baseline {
    BASELINE_SUM,      /* an inexact sum */
    BASELINE_DOT,      /* an inexact dot product */
    BASELINE_COPY,     /* within the back end's memory */
    BASELINE_UPLOAD,   /* from pinned host memory */
    BASELINE_DOWNLOAD, /* to it */
    BASELINE_COUNT,
};

struct backend {
    const char *name;
    bool is_device;

    /* Threads take turns to queue work for a device. Meeting at the driver's own lock would put
     * them to sleep, and waking one takes as long as a copy. It also keeps others' kernels from
     * coming between the two events that time one. */
    struct spin_lock *turn;
    atomic_uint *encoders; /* that were opened so far; they take their queues in turn */

    /* Gives up a device's queues, and frees the back end itself. */
    void (*close)(const struct backend *backend);

    /* The sizes that run best: the host memory that a thread reads into, and the data that it takes
     * on at a time. A task's inputs share both; for a device they use that memory in turn. */
    size_t buffer_bytes, tile_bytes;
    size_t cells_buffer_bytes; /* along axes, where a piece should hold several steps */

    /* If there is a choice: the most cells in a tile, and the most frames to decode before
     * adding them to their cells. */
    size_t tile_cells, tile_steps;

    /* A device's memory starts with any contents, and closing it first waits for all the queues.
     * Closing a buffer that is empty does nothing. */
    bool (*open_memory)(const struct backend *backend, struct buffer *buffer, size_t bytes,
                        struct error *error);
    void (*close_memory)(const struct backend *backend, struct buffer *buffer);

    /* Kernels and zeroing go into QUEUE_COMPUTE. */
    bool (*launch)(const struct backend *backend, const struct kernel_args *args,
                   struct error *error);
    bool (*zero)(const struct backend *backend, void *data, size_t bytes, struct error *error);
    bool (*copy)(const struct backend *backend, enum queue queue, void *to, const void *from,
                 size_t bytes, struct error *error);

    /* For devices. Copies reach host memory only where it is pinned. */
    size_t (*scratch_bytes)(const struct backend *backend, plane_set planes, size_t elements);
    bool (*pin)(const struct backend *backend, const struct buffer *host, struct error *error);
    void (*unpin)(const struct backend *backend, const struct buffer *host);
    bool (*open_event)(const struct backend *backend, bool timed, struct event **event,
                       struct error *error);
    void (*close_event)(const struct backend *backend, struct event *event);
    bool (*mark)(const struct backend *backend, enum queue queue, struct event *event,
                 struct error *error);
    bool (*follow)(const struct backend *backend, enum queue queue, struct event *event,
                   struct error *error); /* the queue waits */
    bool (*wait)(const struct backend *backend, struct event *event,
                 struct error *error); /* the host does */
    bool (*has_passed)(const struct backend *backend, struct event *event, bool *passed,
                       struct error *error);
    bool (*elapsed)(const struct backend *backend, struct event *from, struct event *to,
                    double *seconds, struct error *error);
    bool (*free_bytes)(const struct backend *backend, size_t *bytes, struct error *error);

    /* Within a device. There is at least one move, or one element. */
    bool (*move)(const struct backend *backend, enum queue queue, const struct moves *moves,
                 struct error *error);
    bool (*copy_strided)(const struct backend *backend, enum queue queue,
                         const struct strided_copy *copy, struct error *error);

    /* For an array of the library's caller: fails unless it is on this device, and waits for all
     * that the caller has queued in a stream of its own. */
    bool (*take_over)(const struct backend *backend, const void *data, void *stream,
                      struct error *error);

    /* A device's kernels for gzip chunks. `decode` sets the verdicts of lists, of which the longest
     * has `most` chunks. `place` writes the elements of a box in row-major order. */
    bool (*decode)(const struct backend *backend, struct chunk_list *lists, unsigned count,
                   unsigned most, struct error *error);
    bool (*place)(const struct backend *backend, const struct placement *box, void *out,
                  struct error *error);
    size_t (*chunks_at_once)(const struct backend *backend);

    bool (*finish)(const struct backend *backend, const struct finishing *finishing,
                   struct error *error);
    bool (*slide)(const struct backend *backend, const struct slide *slide, struct error *error);

    /* Zeroes the batch's results, and runs its steps. */
    bool (*encode)(const struct backend *backend, enum queue queue,
                   const struct encoding_batch *batch, struct error *error);

    /* For `cudist bench`: the default size of an array, and a baseline's name or null. */
    size_t bench_bytes;
    const char *(*baseline_name)(const struct backend *backend, enum baseline baseline);

    /* Launches BASELINE_DOT, or with a null `b` BASELINE_SUM, on float32 or float64. The result
     * has the same type. */
    bool (*launch_baseline)(const struct backend *backend, enum dtype type, const void *a,
                            const void *b, size_t count, void *result, struct error *error);
};

extern const struct backend backend_cpu;
