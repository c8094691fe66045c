/* The CUDA back end. Each workspace has its own stream, so one thread's copies and kernels overlap
 * the reading and the copies of the others. */
#include "src/backend/cuda/queue.h"

#include <stdlib.h>

enum { BEFORE_UPLOAD, BEFORE_KERNELS, AFTER_KERNELS, AFTER_DOWNLOAD };

struct workspace {
    int device;
    struct queue queue;
    struct buffer totals;
    void *pinned[TILE_BUFFERS + 1];
    int pinned_count;
};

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
    bool ok = CUDA(error, cudaSetDevice, device);
    for (int i = 0; ok && i < TILE_BUFFERS; i++) {
        bytes[i] = buffers[i].bytes;
        ok = pin(workspace, &buffers[i], error);
    }
    if (task->map != MAP_NONE)
        bytes[TILE_MAPPED] = elements * dtype_size(task->mapped.type);
    return ok && buffer_open(&workspace->totals, sizeof(struct totals), error) &&
           pin(workspace, &workspace->totals, error) &&
           queue_open(&workspace->queue, bytes, elements, error);
}

static bool upload(struct queue *queue, const struct task *task, const struct tile *tile,
                   struct error *error)
{
    for (int i = 0; i < task->inputs; i++)
        if (!queue_copy(queue, queue->data[i], tile->data[i],
                        tile->count * dtype_size(task->input[i].type), error))
            return false;
    return true;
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
    double whole, kernels;
    /* A workspace outlives the thread that opened it. */
    bool ok = CUDA(error, cudaSetDevice, workspace->device) &&
              queue_mark(queue, BEFORE_UPLOAD, error) && upload(queue, task, tile, error) &&
              queue_mark(queue, BEFORE_KERNELS, error) && queue_clear(queue, error) &&
              queue_task(queue, task, tile->count, tile->axes, error) &&
              queue_mark(queue, AFTER_KERNELS, error) && download(workspace, task, tile, error) &&
              queue_mark(queue, AFTER_DOWNLOAD, error) &&
              queue_seconds(queue, BEFORE_UPLOAD, AFTER_DOWNLOAD, &whole, error) &&
              queue_seconds(queue, BEFORE_KERNELS, AFTER_KERNELS, &kernels, error);
    if (!ok)
        return false;
    phases->seconds[PHASE_COPY] += whole - kernels;
    phases->seconds[PHASE_KERNEL] += kernels;
    memcpy(totals, workspace->totals.data, sizeof *totals);
    return true;
}

static void close_workspace(struct workspace *workspace)
{
    if (!workspace)
        return;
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
    .run = run,
    .close = close_workspace,
};
