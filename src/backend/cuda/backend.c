/* The CUDA back end. Uploads share one stream, where small copies follow each other without gaps.
 * Each workspace has its own for kernels and downloads, which overlap the others' uploads. */
#include "src/backend/cuda/queue.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The workspaces' streams do not synchronise with this one. */
#define UPLOADS cudaStreamLegacy

struct workspace {
    int device;
    struct queue queue;
    cudaEvent_t uploaded;
    struct buffer totals;
    void *pinned[TILE_BUFFERS + 1];
    int pinned_count;
};

/* Threads take turns to queue work. Meeting at the driver's own lock would put them to sleep, and
 * waking one takes as long as a piece's copy. */
static atomic_flag queueing = ATOMIC_FLAG_INIT;

static void take_turn(void)
{
    while (atomic_flag_test_and_set(&queueing))
        sched_yield();
}

static void end_turn(void)
{
    atomic_flag_clear(&queueing);
}

static bool pin(struct workspace *workspace, const struct buffer *buffer, struct error *error)
{
    if (buffer->bytes == 0)
        return true;
    /* Faulting the pages in here keeps that work outside the driver's lock. */
    memset(buffer->data, 0, buffer->bytes);
    if (!CUDA(error, cudaHostRegister, buffer->data, buffer->bytes, cudaHostRegisterDefault))
        return false;
    workspace->pinned[workspace->pinned_count++] = buffer->data;
    return true;
}

static bool open_workspace(int device, const struct task *task,
                           const struct buffer buffers[TILE_BUFFERS], size_t elements,
                           struct workspace **opened, struct error *error)
{
    struct workspace *workspace = *opened = allocate(1, sizeof *workspace);
    size_t bytes[TILE_BUFFERS];
    workspace->device = device;
    bool ok = CUDA(error, cudaSetDevice, device) &&
              CUDA(error, cudaEventCreateWithFlags, &workspace->uploaded, cudaEventDisableTiming);
    for (int i = 0; ok && i < TILE_BUFFERS; i++) {
        bytes[i] = i < task->inputs ? elements * dtype_size(task->input[i].type) : buffers[i].bytes;
        ok = pin(workspace, &buffers[i], error);
    }
    if (task->map != MAP_NONE)
        bytes[TILE_MAPPED] = elements * dtype_size(task->mapped.type);
    return ok && buffer_open(&workspace->totals, sizeof(struct totals), error) &&
           pin(workspace, &workspace->totals, error) &&
           queue_open(&workspace->queue, bytes, elements, error);
}

/* A workspace outlives the thread that opened it, so every call sets the device. */
static bool upload(struct workspace *workspace, int input, size_t offset, const void *data,
                   size_t bytes, struct error *error)
{
    char *target = (char *)workspace->queue.data[input] + offset;
    if (!CUDA(error, cudaSetDevice, workspace->device) ||
        !CUDA(error, cudaEventSynchronize, workspace->uploaded))
        return false;
    take_turn();
    bool ok = CUDA(error, cudaMemcpyAsync, target, data, bytes, cudaMemcpyHostToDevice, UPLOADS) &&
              CUDA(error, cudaEventRecord, workspace->uploaded, UPLOADS);
    end_turn();
    return ok;
}

static bool download(struct workspace *workspace, const struct task *task, const struct tile *tile,
                     struct error *error)
{
    struct queue *queue = &workspace->queue;
    if (tile->axes)
        return queue_copy(queue, tile->data[TILE_PARTIALS], queue->data[TILE_PARTIALS],
                          tile->axes->cells.count * sizeof(struct partial), error);
    if (task->keep_mapped && !queue_copy(queue, tile->data[TILE_MAPPED], queue->data[TILE_MAPPED],
                                         tile->count * dtype_size(task->mapped.type), error))
        return false;
    return queue_copy(queue, workspace->totals.data, queue->totals, sizeof(struct totals), error);
}

static bool run(struct workspace *workspace, const struct task *task, const struct tile *tile,
                struct totals *totals, struct phases *phases, struct error *error)
{
    struct queue *queue = &workspace->queue;
    double start = timing_now(), kernels;
    take_turn();
    bool ok = CUDA(error, cudaSetDevice, workspace->device) &&
              CUDA(error, cudaStreamWaitEvent, queue->launch.stream, workspace->uploaded, 0) &&
              queue_mark(queue, QUEUE_START, error) && queue_clear(queue, error) &&
              queue_task(queue, task, tile->count, tile->axes, error) &&
              queue_mark(queue, QUEUE_STOP, error) && download(workspace, task, tile, error);
    end_turn();
    if (!ok || !CUDA(error, cudaStreamSynchronize, queue->launch.stream) ||
        !queue_seconds(queue, &kernels, error))
        return false;
    phases->seconds[PHASE_COPY] += timing_now() - start - kernels;
    phases->seconds[PHASE_KERNEL] += kernels;
    memcpy(totals, workspace->totals.data, sizeof *totals);
    return true;
}

static void close_workspace(struct workspace *workspace)
{
    if (!workspace)
        return;
    if (workspace->uploaded) {
        cudaEventSynchronize(workspace->uploaded);
        cudaEventDestroy(workspace->uploaded);
    }
    queue_close(&workspace->queue);
    for (int i = 0; i < workspace->pinned_count; i++)
        cudaHostUnregister(workspace->pinned[i]);
    buffer_close(&workspace->totals);
    free(workspace);
}

const struct backend backend_cuda = {
    .name = "cuda",
    .tile_bytes = 8 * MIB,
    .least_lanes = 2,
    .open = open_workspace,
    .send = upload,
    .run = run,
    .close = close_workspace,
};
