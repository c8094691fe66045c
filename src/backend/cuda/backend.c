/* The CUDA back end. Each queue is a stream that all threads share: small uploads then follow each
 * other without gaps, and kernels that add to the same cells never run at once. */
#include "src/backend/cuda/cuda.h"

static struct {
    int number;
    cudaStream_t stream[QUEUE_COUNT];
    struct launch launch;
} device = {.number = -1};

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
        cure = "; the GPU is full: see what else runs on it, or use a smaller --device-memory";
    return FAIL(error, "CUDA: %s: %s%s", call, cudaGetErrorString(status), cure);
}

bool cuda_start(int number, struct error *error)
{
    struct launch *launch = &device.launch;
    if (number == device.number)
        return true;
    /* A piece's copy is so short that waking a sleeping thread would take longer, so waiting
     * threads only yield. */
    bool ok = CUDA(error, cudaSetDevice, number) &&
              CUDA(error, cudaSetDeviceFlags, cudaDeviceScheduleYield) &&
              CUDA(error, cudaDeviceGetAttribute, &launch->multiprocessors,
                   cudaDevAttrMultiProcessorCount, number) &&
              CUDA(error, cudaDeviceGetAttribute, &launch->shared_bytes,
                   cudaDevAttrMaxSharedMemoryPerBlockOptin, number);
    for (int i = 0; ok && i < QUEUE_COUNT; i++)
        ok = CUDA(error, cudaStreamCreateWithFlags, &device.stream[i], cudaStreamNonBlocking);
    launch->stream = device.stream[QUEUE_COMPUTE];
    device.number = ok ? number : -1;
    return ok;
}

const struct launch *cuda_enter(struct error *error)
{
    static _Thread_local int bound = -1;
    if (bound != device.number && !CUDA(error, cudaSetDevice, device.number))
        return NULL;
    bound = device.number;
    return &device.launch;
}

static bool open_memory(struct buffer *buffer, size_t bytes, struct error *error)
{
    *buffer = (struct buffer){NULL, bytes};
    bool ok = bytes == 0 || (cuda_enter(error) && CUDA(error, cudaMalloc, &buffer->data, bytes));
    /* The next launch would otherwise report a failure as its own. */
    cudaGetLastError();
    return ok;
}

static void close_memory(struct buffer *buffer)
{
    if (buffer->data)
        cudaFree(buffer->data);
    *buffer = (struct buffer){0};
}

static bool launch(const struct kernel_args *args, struct error *error)
{
    static cudaError_t (*const launchers[])(const struct launch *, const struct kernel_args *) = {
        [KERNEL_CELLS] = launch_cells,     [KERNEL_SUM] = launch_sum,
        [KERNEL_STATS] = launch_stats,     [KERNEL_DOT] = launch_dot,
        [KERNEL_COMPARE] = launch_compare, [KERNEL_COUNT] = launch_count,
    };
    const struct launch *on = cuda_enter(error);
    const enum kernel kernel = kernel_for(args);
    if (args->program && args->program->native == OP_ADD && kernel == KERNEL_SUM)
        return on && CUDA(error, launch_add_sum, on, args);
    return on && (!args->program || CUDA(error, launch_program, on, args)) &&
           (kernel == KERNEL_NONE ||
            cuda_succeeded(launchers[kernel](on, args), "a kernel's launch", error)) &&
           (!kernel_searches(args) || kernel == KERNEL_COMPARE ||
            CUDA(error, launch_positions, on, args));
}

static bool zero(void *data, size_t bytes, struct error *error)
{
    return cuda_enter(error) &&
           CUDA(error, cudaMemsetAsync, data, 0, bytes, device.stream[QUEUE_COMPUTE]);
}

static bool copy(enum queue queue, void *to, const void *from, size_t bytes, struct error *error)
{
    return cuda_enter(error) &&
           CUDA(error, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, device.stream[queue]);
}

static size_t scratch_bytes(plane_set planes, size_t elements)
{
    return launch_cells_scratch(&device.launch, planes, elements);
}

static bool pin(const struct buffer *host, struct error *error)
{
    return cuda_enter(error) &&
           CUDA(error, cudaHostRegister, host->data, host->bytes, cudaHostRegisterDefault);
}

static void unpin(const struct buffer *host)
{
    cudaHostUnregister(host->data);
}

static bool open_event(bool timed, struct event **event, struct error *error)
{
    cudaEvent_t made = NULL;
    bool ok = cuda_enter(error) && CUDA(error, cudaEventCreateWithFlags, &made,
                                        timed ? cudaEventDefault : cudaEventDisableTiming);
    *event = (struct event *)made;
    return ok;
}

static void close_event(struct event *event)
{
    cudaEventDestroy((cudaEvent_t)event);
}

static bool mark(enum queue queue, struct event *event, struct error *error)
{
    return cuda_enter(error) &&
           CUDA(error, cudaEventRecord, (cudaEvent_t)event, device.stream[queue]);
}

static bool follow(enum queue queue, struct event *event, struct error *error)
{
    return cuda_enter(error) &&
           CUDA(error, cudaStreamWaitEvent, device.stream[queue], (cudaEvent_t)event, 0);
}

static bool wait_for(struct event *event, struct error *error)
{
    return cuda_enter(error) && CUDA(error, cudaEventSynchronize, (cudaEvent_t)event);
}

static bool has_passed(struct event *event, bool *passed, struct error *error)
{
    if (!cuda_enter(error))
        return false;
    cudaError_t status = cudaEventQuery((cudaEvent_t)event);
    *passed = status == cudaSuccess;
    return status == cudaErrorNotReady || cuda_succeeded(status, "cudaEventQuery", error);
}

static bool elapsed(struct event *from, struct event *to, double *seconds, struct error *error)
{
    float milliseconds = 0;
    bool ok = CUDA(error, cudaEventElapsedTime, &milliseconds, (cudaEvent_t)from, (cudaEvent_t)to);
    *seconds = 1e-3 * milliseconds;
    return ok;
}

static bool free_bytes(size_t *bytes, struct error *error)
{
    size_t total;
    return cuda_enter(error) && CUDA(error, cudaMemGetInfo, bytes, &total);
}

static bool decode(struct chunk_list *lists, unsigned count, unsigned most, struct error *error)
{
    const struct launch *on = cuda_enter(error);
    return on && CUDA(error, launch_decode, on, lists, count, most);
}

static bool place(const struct placement *box, void *out, struct error *error)
{
    const struct launch *on = cuda_enter(error);
    return on && CUDA(error, launch_place, on, box, out);
}

static size_t chunks_at_once(void)
{
    return launch_decode_at_once(&device.launch);
}

/* A file is read twice as fast into memory that stays in the core's cache, but PCIe rests for a few
 * microseconds after each copy. So copies have 1.5 MiB, and a kernel waits for several. */
const struct backend backend_cuda = {
    .name = "cuda",
    .is_device = true,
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
    .decode = decode,
    .place = place,
    .chunks_at_once = chunks_at_once,
    .bench_bytes = 4 * GIB,
    .baseline_name = cuda_baseline_name,
    .launch_baseline = cuda_launch_baseline,
};
