#include "src/backend/cuda/queue.h"

#include "kernels/common/map.h"

#include <sys/param.h>

bool cuda_succeeded(cudaError_t status, const char *call, struct error *error)
{
    if (status == cudaSuccess)
        return true;
    const char *cure = "";
    if (status == cudaErrorNoKernelImageForDevice)
        cure = "; configure cudist with this GPU in --with-cuda-arch; it needs compute capability "
               "7.0 or later";
    if (status == cudaErrorDevicesUnavailable)
        cure = "; a GPU in exclusive-process mode takes one rank, so start one rank per GPU, or "
               "share it through MPS";
    if (status == cudaErrorMemoryAllocation)
        cure = "; the GPU is full: see what else runs on it, or use a smaller --memory";
    return FAIL(error, "CUDA: %s: %s%s", call, cudaGetErrorString(status), cure);
}

/* One allocation, because cudaMalloc is slow and stalls the other threads. */
static bool allocate_arrays(struct queue *queue, const size_t bytes[TILE_BUFFERS], size_t elements,
                            struct error *error)
{
    enum { ALIGNMENT = 256 };
    size_t offset[TILE_BUFFERS], end = roundup(sizeof *queue->totals, ALIGNMENT);
    for (int i = 0; i < TILE_BUFFERS; i++) {
        offset[i] = end;
        end += roundup(bytes[i], ALIGNMENT);
    }
    size_t scratch = bytes[TILE_PARTIALS] ? launch_axes_scratch(elements) : 0;
    if (!CUDA(error, cudaMalloc, &queue->allocation, end + scratch * sizeof *queue->scratch))
        return false;
    char *base = queue->allocation;
    queue->totals = queue->allocation;
    queue->scratch = (struct partial *)(base + end);
    for (int i = 0; i < TILE_BUFFERS; i++)
        queue->data[i] = base + offset[i];
    return true;
}

bool queue_open(struct queue *queue, const size_t bytes[TILE_BUFFERS], size_t elements,
                struct error *error)
{
    struct launch *launch = &queue->launch;
    int device;
    bool ok = CUDA(error, cudaGetDevice, &device) &&
              CUDA(error, cudaDeviceGetAttribute, &launch->multiprocessors,
                   cudaDevAttrMultiProcessorCount, device) &&
              CUDA(error, cudaDeviceGetAttribute, &launch->shared_bytes,
                   cudaDevAttrMaxSharedMemoryPerBlockOptin, device) &&
              CUDA(error, cudaStreamCreateWithFlags, &launch->stream, cudaStreamNonBlocking);
    for (int i = 0; ok && i < QUEUE_EVENTS; i++)
        ok = CUDA(error, cudaEventCreate, &queue->event[i]);
    return ok && allocate_arrays(queue, bytes, elements, error);
}

void queue_close(struct queue *queue)
{
    if (queue->launch.stream) {
        cudaStreamSynchronize(queue->launch.stream);
        cudaStreamDestroy(queue->launch.stream);
    }
    for (int i = 0; i < QUEUE_EVENTS && queue->event[i]; i++)
        cudaEventDestroy(queue->event[i]);
    if (queue->allocation)
        cudaFree(queue->allocation);
}

bool queue_clear(struct queue *queue, struct error *error)
{
    return CUDA(error, cudaMemsetAsync, queue->totals, 0, sizeof *queue->totals,
                queue->launch.stream);
}

bool queue_task(struct queue *queue, const struct task *task, size_t count, const struct axes *axes,
                struct error *error)
{
    const struct launch *on = &queue->launch;
    const void *a = queue->data[TILE_FIRST], *b = queue->data[TILE_SECOND];
    void *mapped = queue->data[TILE_MAPPED];
    struct totals *totals = queue->totals;
    if (axes)
        return CUDA(error, launch_axes, on, task, axes, a, queue->scratch,
                    queue->data[TILE_PARTIALS]);
    if (task->map == MAP_ADD && task->reduce == REDUCE_SUM && map_is_native(task))
        return CUDA(error, launch_add_sum, on, task->mapped.type, a, b, count,
                    task->keep_mapped ? mapped : NULL, totals);
    if (task->map != MAP_NONE)
        return CUDA(error, launch_map, on, task, a, b, count, mapped, totals) &&
               (task->reduce == REDUCE_NONE ||
                CUDA(error, launch_sum, on, &task->mapped, mapped, count, totals));
    if (task->reduce == REDUCE_SUM)
        return CUDA(error, launch_sum, on, &task->input[0], a, count, totals);
    if (task->reduce == REDUCE_DOT)
        return CUDA(error, launch_dot, on, task, a, b, count, totals);
    return CUDA(error, launch_stats, on, task, a, count, totals);
}

bool queue_copy(struct queue *queue, void *to, const void *from, size_t bytes, struct error *error)
{
    return CUDA(error, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, queue->launch.stream);
}

bool queue_mark(struct queue *queue, int event, struct error *error)
{
    return CUDA(error, cudaEventRecord, queue->event[event], queue->launch.stream);
}

bool queue_seconds(struct queue *queue, double *seconds, struct error *error)
{
    float milliseconds = 0;
    bool ok = CUDA(error, cudaEventSynchronize, queue->event[QUEUE_STOP]) &&
              CUDA(error, cudaEventElapsedTime, &milliseconds, queue->event[QUEUE_START],
                   queue->event[QUEUE_STOP]);
    *seconds = 1e-3 * milliseconds;
    return ok;
}
