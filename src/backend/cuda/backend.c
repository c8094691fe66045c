/* The CUDA back end. Each queue is a stream that all threads share: small uploads then follow each
 * other without gaps, and kernels that add to the same cells never run at once. */
#include "src/backend/cuda/cuda.h"
#include "src/core/memory.h"
#include "src/core/process.h"

#include <stdlib.h>

bool cuda_succeeded(cudaError_t status, const char *call, struct error *error)
{
    if (status == cudaSuccess)
        return true;
    /* The thread's next launch would otherwise report the failure as its own. */
    cudaGetLastError();
    const char *cure = "";
    if (status == cudaErrorNoKernelImageForDevice)
        cure = "; configure cudist with this GPU in --with-cuda-arch; it needs compute capability "
               "7.0 or later";
    if (status == cudaErrorDevicesUnavailable)
        cure = "; a GPU in exclusive-process mode takes one rank, so start one rank per GPU, or "
               "share it through MPS";
    if (status == cudaErrorMemoryAllocation)
        cure = "; the GPU is full: see what else runs on it, or use a smaller --device-memory";
    return FAIL(error, "CUDA: %s: %s%s", call, cudaGetErrorString(status), cure);
}

const struct launch *cuda_enter(const struct backend *backend, struct error *error)
{
    const struct cuda_device *device = cuda_device_of(backend);
    int bound = -1;
    cudaGetDevice(&bound);
    return bound == device->number || CUDA(error, cudaSetDevice, device->number) ? &device->launch
                                                                                 : NULL;
}

static cudaStream_t stream_of(const struct backend *backend, enum queue queue)
{
    return cuda_device_of(backend)->stream[queue];
}

static void close_backend(const struct backend *backend)
{
    struct error ignored;
    cuda_enter(backend, &ignored);
    cuda_close_baselines(backend);
    for (int i = 0; i < QUEUE_COUNT; i++)
        if (stream_of(backend, i))
            cudaStreamDestroy(stream_of(backend, i));
    free(cuda_device_of(backend));
}

static bool open_memory(const struct backend *backend, struct buffer *buffer, size_t bytes,
                        struct error *error)
{
    *buffer = (struct buffer){NULL, bytes};
    return bytes == 0 ||
           (cuda_enter(backend, error) && CUDA(error, cudaMalloc, &buffer->data, bytes));
}

static void close_memory(const struct backend *backend, struct buffer *buffer)
{
    struct error ignored;
    if (buffer->data && cuda_enter(backend, &ignored))
        cudaFree(buffer->data);
    *buffer = (struct buffer){0};
}

static bool launch(const struct backend *backend, const struct kernel_args *args,
                   struct error *error)
{
    static cudaError_t (*const launchers[])(const struct launch *, const struct kernel_args *) = {
        [KERNEL_CELLS] = launch_cells,     [KERNEL_SUM] = launch_sum,
        [KERNEL_STATS] = launch_stats,     [KERNEL_DOT] = launch_dot,
        [KERNEL_COMPARE] = launch_compare, [KERNEL_COUNT] = launch_count,
        [KERNEL_MAP] = launch_map,
    };
    const struct launch *on = cuda_enter(backend, error);
    const enum kernel kernel = kernel_for(args);
    if (args->program && args->program->native == OP_ADD && kernel == KERNEL_SUM)
        return on && CUDA(error, launch_add_sum, on, args);
    return on && (!args->program || CUDA(error, launch_program, on, args)) &&
           (kernel == KERNEL_NONE ||
            cuda_succeeded(launchers[kernel](on, args), "a kernel's launch", error)) &&
           (!kernel_searches(args) || kernel == KERNEL_COMPARE ||
            CUDA(error, launch_positions, on, args));
}

static bool zero(const struct backend *backend, void *data, size_t bytes, struct error *error)
{
    return cuda_enter(backend, error) &&
           CUDA(error, cudaMemsetAsync, data, 0, bytes, stream_of(backend, QUEUE_COMPUTE));
}

static bool copy(const struct backend *backend, enum queue queue, void *to, const void *from,
                 size_t bytes, struct error *error)
{
    return cuda_enter(backend, error) && CUDA(error, cudaMemcpyAsync, to, from, bytes,
                                              cudaMemcpyDefault, stream_of(backend, queue));
}

static bool move(const struct backend *backend, enum queue queue, const struct moves *moves,
                 struct error *error)
{
    return cuda_enter(backend, error) &&
           CUDA(error, launch_moves, stream_of(backend, queue), moves);
}

static bool copy_strided(const struct backend *backend, enum queue queue,
                         const struct strided_copy *copy, struct error *error)
{
    return cuda_enter(backend, error) &&
           CUDA(error, launch_strided_copy, stream_of(backend, queue), copy);
}

static size_t scratch_bytes(const struct backend *backend, plane_set planes, size_t elements)
{
    return launch_cells_scratch(&cuda_device_of(backend)->launch, planes, elements);
}

static bool pin(const struct backend *backend, const struct buffer *host, struct error *error)
{
    return cuda_enter(backend, error) &&
           CUDA(error, cudaHostRegister, host->data, host->bytes, cudaHostRegisterDefault);
}

static void unpin(const struct backend *backend, const struct buffer *host)
{
    struct error ignored;
    if (cuda_enter(backend, &ignored))
        cudaHostUnregister(host->data);
}

static bool open_event(const struct backend *backend, bool timed, struct event **event,
                       struct error *error)
{
    cudaEvent_t made = NULL;
    bool ok = cuda_enter(backend, error) && CUDA(error, cudaEventCreateWithFlags, &made,
                                                 timed ? cudaEventDefault : cudaEventDisableTiming);
    *event = (struct event *)made;
    return ok;
}

static void close_event(const struct backend *backend, struct event *event)
{
    struct error ignored;
    if (cuda_enter(backend, &ignored))
        cudaEventDestroy((cudaEvent_t)event);
}

static bool mark(const struct backend *backend, enum queue queue, struct event *event,
                 struct error *error)
{
    return cuda_enter(backend, error) &&
           CUDA(error, cudaEventRecord, (cudaEvent_t)event, stream_of(backend, queue));
}

static bool follow(const struct backend *backend, enum queue queue, struct event *event,
                   struct error *error)
{
    return cuda_enter(backend, error) &&
           CUDA(error, cudaStreamWaitEvent, stream_of(backend, queue), (cudaEvent_t)event, 0);
}

static bool wait_for(const struct backend *backend, struct event *event, struct error *error)
{
    return cuda_enter(backend, error) && CUDA(error, cudaEventSynchronize, (cudaEvent_t)event);
}

static bool has_passed(const struct backend *backend, struct event *event, bool *passed,
                       struct error *error)
{
    if (!cuda_enter(backend, error))
        return false;
    cudaError_t status = cudaEventQuery((cudaEvent_t)event);
    *passed = status == cudaSuccess;
    return status == cudaErrorNotReady || cuda_succeeded(status, "cudaEventQuery", error);
}

static bool elapsed(const struct backend *backend, struct event *from, struct event *to,
                    double *seconds, struct error *error)
{
    float milliseconds = 0;
    bool ok = cuda_enter(backend, error) &&
              CUDA(error, cudaEventElapsedTime, &milliseconds, (cudaEvent_t)from, (cudaEvent_t)to);
    *seconds = 1e-3 * milliseconds;
    return ok;
}

static bool free_bytes(const struct backend *backend, size_t *bytes, struct error *error)
{
    size_t total;
    return cuda_enter(backend, error) && CUDA(error, cudaMemGetInfo, bytes, &total);
}

static bool take_over(const struct backend *backend, const void *data, void *stream,
                      struct error *error)
{
    const int own = cuda_device_of(backend)->number;
    struct cudaPointerAttributes where;
    if (!cuda_enter(backend, error) || !CUDA(error, cudaPointerGetAttributes, &where, data))
        return false;
    if (where.type != cudaMemoryTypeManaged &&
        (where.type != cudaMemoryTypeDevice || where.device != own))
        return FAIL_USAGE(error, "the array is not on GPU %d, which is the context's", own);
    return CUDA(error, cudaStreamSynchronize, (cudaStream_t)stream);
}

static bool decode(const struct backend *backend, struct chunk_list *lists, unsigned count,
                   unsigned most, struct error *error)
{
    const struct launch *on = cuda_enter(backend, error);
    return on && CUDA(error, launch_decode, on, lists, count, most);
}

static bool place(const struct backend *backend, const struct placement *box, void *out,
                  struct error *error)
{
    const struct launch *on = cuda_enter(backend, error);
    return on && CUDA(error, launch_place, on, box, out);
}

static bool finish(const struct backend *backend, const struct finishing *finishing,
                   struct error *error)
{
    const struct launch *on = cuda_enter(backend, error);
    return on && CUDA(error, launch_finishing, on, finishing);
}

static bool slide(const struct backend *backend, const struct slide *slide, struct error *error)
{
    const struct launch *on = cuda_enter(backend, error);
    return on && CUDA(error, launch_slide, on, slide);
}

static bool encode(const struct backend *backend, enum queue queue,
                   const struct encoding_batch *batch, struct error *error)
{
    return cuda_enter(backend, error) &&
           CUDA(error, launch_encode, stream_of(backend, queue), batch);
}

static size_t chunks_at_once(const struct backend *backend)
{
    return launch_decode_at_once(&cuda_device_of(backend)->launch);
}

/* A file is read twice as fast into memory that stays in the core's cache, but PCIe rests for a few
 * microseconds after each copy. So copies have 1.5 MiB, and a kernel waits for several. */
static const struct backend backend_cuda = {
    .name = "cuda",
    .is_device = true,
    .close = close_backend,
    .buffer_bytes = 3 * MIB,
    .cells_buffer_bytes = 3 * MIB,
    .tile_bytes = 16 * MIB,
    .tile_cells = 131072,
    .tile_steps = 1,
    .open_memory = open_memory,
    .close_memory = close_memory,
    .launch = launch,
    .zero = zero,
    .copy = copy,
    .scratch_bytes = scratch_bytes,
    .pin = pin,
    .unpin = unpin,
    .open_event = open_event,
    .close_event = close_event,
    .mark = mark,
    .follow = follow,
    .wait = wait_for,
    .has_passed = has_passed,
    .elapsed = elapsed,
    .free_bytes = free_bytes,
    .move = move,
    .copy_strided = copy_strided,
    .take_over = take_over,
    .decode = decode,
    .place = place,
    .chunks_at_once = chunks_at_once,
    .finish = finish,
    .slide = slide,
    .encode = encode,
    .bench_bytes = 4 * GIB,
    .baseline_name = cuda_baseline_name,
    .launch_baseline = cuda_launch_baseline,
};

/* A piece's copy is so short that waking a sleeping thread would take longer, so waiting threads
 * only yield. */
bool gpu_start(int number, const struct backend **backend, struct error *error)
{
    struct cuda_device *device = allocate(1, sizeof *device);
    struct launch *launch = &device->launch;
    *device = (struct cuda_device){backend_cuda, .number = number};
    device->base.turn = &device->turn;
    device->base.encoders = &device->encoders;
    bool ok = CUDA(error, cudaSetDevice, number) &&
              (!process_is_ours() || CUDA(error, cudaSetDeviceFlags, cudaDeviceScheduleYield)) &&
              CUDA(error, cudaDeviceGetAttribute, &launch->multiprocessors,
                   cudaDevAttrMultiProcessorCount, number) &&
              CUDA(error, cudaDeviceGetAttribute, &launch->shared_bytes,
                   cudaDevAttrMaxSharedMemoryPerBlockOptin, number);
    for (int i = 0; ok && i < QUEUE_COUNT; i++)
        ok = CUDA(error, cudaStreamCreateWithFlags, &device->stream[i], cudaStreamNonBlocking);
    launch->stream = device->stream[QUEUE_COMPUTE];
    if (ok)
        *backend = &device->base;
    else
        close_backend(&device->base);
    return ok;
}
