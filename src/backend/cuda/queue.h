/* A CUDA stream with a tile's arrays in device memory: what the back end and its rig share. */
#ifndef CUDIST_CUDA_QUEUE_H
#define CUDIST_CUDA_QUEUE_H

#include "kernels/launch.h"
#include "src/backend/rig.h"

/* True if the call succeeded; otherwise the error names it. */
#define CUDA(error, function, ...) cuda_succeeded(function(__VA_ARGS__), #function, error)

bool cuda_succeeded(cudaError_t status, const char *call, struct error *error);

enum { QUEUE_START, QUEUE_STOP, QUEUE_EVENTS };

struct queue {
    struct launch launch;
    cudaEvent_t event[QUEUE_EVENTS];
    void *data[TILE_BUFFERS];
    struct partial *scratch;
    struct totals *totals;
    void *allocation; /* holds all of the above */
};

/* On the calling thread's device. Start from a zeroed queue, and close it after a failure too. */
bool queue_open(struct queue *queue, const size_t bytes[TILE_BUFFERS], size_t elements,
                struct error *error);
void queue_close(struct queue *queue);

/* Queues the task's kernels. They add to the queue's totals, which queue_clear empties. */
bool queue_clear(struct queue *queue, struct error *error);
bool queue_task(struct queue *queue, const struct task *task, size_t count, const struct axes *axes,
                struct error *error);

bool queue_copy(struct queue *queue, void *to, const void *from, size_t bytes, struct error *error);
bool queue_mark(struct queue *queue, int event, struct error *error);

/* From QUEUE_START to QUEUE_STOP, for which it waits. */
bool queue_seconds(struct queue *queue, double *seconds, struct error *error);

extern const struct backend backend_cuda;
extern const struct rig_ops rig_cuda;

#endif
