/* The GPU's benchmark rig. Times come from CUDA events. */
#include "src/backend/cuda/queue.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* cuBLAS is only a baseline, so it is loaded on demand and nothing else needs it installed. Its
 * functions return 0 for success. */
typedef int blas_dot(void *handle, int count, const void *x, int x_step, const void *y, int y_step,
                     void *result);

struct blas {
    void *library, *handle;
    blas_dot *dot_float, *dot_double;
};

struct rig {
    struct queue queue;
    struct blas blas;
    void *pinned, *cub_scratch;
    size_t cub_scratch_bytes;
};

static void open_blas(struct blas *blas, cudaStream_t stream)
{
    enum { RESULT_ON_DEVICE = 1 };
    char name[32];
    snprintf(name, sizeof name, "libcublas.so.%d", CUDART_VERSION / 1000);
    blas->library = dlopen(name, RTLD_LAZY);
    if (!blas->library) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", CUDA_LIBRARY_DIR, name);
        blas->library = dlopen(path, RTLD_LAZY);
    }
    if (!blas->library)
        return;
    int (*create)(void **) = dlsym(blas->library, "cublasCreate_v2");
    int (*set_stream)(void *, cudaStream_t) = dlsym(blas->library, "cublasSetStream_v2");
    int (*set_mode)(void *, int) = dlsym(blas->library, "cublasSetPointerMode_v2");
    if (create(&blas->handle) == 0 && set_stream(blas->handle, stream) == 0 &&
        set_mode(blas->handle, RESULT_ON_DEVICE) == 0) {
        blas->dot_float = dlsym(blas->library, "cublasSdot_v2");
        blas->dot_double = dlsym(blas->library, "cublasDdot_v2");
    }
}

static bool open_rig(int threads, size_t bytes, size_t cells, struct rig **opened,
                     struct error *error)
{
    (void)threads;
    struct rig *rig = *opened = allocate(1, sizeof *rig);
    const size_t sizes[TILE_BUFFERS] = {bytes, bytes, bytes, cells * sizeof(struct partial)};
    const struct launch *on = &rig->queue.launch;
    size_t for_floats, for_doubles;
    if (!queue_open(&rig->queue, sizes, bytes / sizeof(float), error) ||
        !CUDA(error, cudaMallocHost, &rig->pinned, MIN(bytes, RIG_TRANSFER_BYTES)) ||
        !CUDA(error, launch_cub_sum, on, DTYPE_FLOAT32, NULL, bytes / 4, NULL, &for_floats, NULL) ||
        !CUDA(error, launch_cub_sum, on, DTYPE_FLOAT64, NULL, bytes / 8, NULL, &for_doubles, NULL))
        return false;
    rig->cub_scratch_bytes = MAX(for_floats, for_doubles);
    open_blas(&rig->blas, on->stream);
    return CUDA(error, cudaMalloc, &rig->cub_scratch, rig->cub_scratch_bytes);
}

static const char *baseline_name(const struct rig *rig, enum baseline baseline)
{
    static const char *const names[BASELINE_COUNT] = {"CUB sum", "cuBLAS dot", "device copy",
                                                      "host to device", "device to host"};
    return baseline == BASELINE_DOT && !rig->blas.dot_double ? NULL : names[baseline];
}

static bool copy_now(struct rig *rig, void *to, const void *from, size_t bytes, struct error *error)
{
    return queue_copy(&rig->queue, to, from, bytes, error) &&
           CUDA(error, cudaStreamSynchronize, rig->queue.launch.stream);
}

static bool put(struct rig *rig, int array, size_t offset, const void *data, size_t bytes,
                struct error *error)
{
    return copy_now(rig, (char *)rig->queue.data[array] + offset, data, bytes, error);
}

static bool get(struct rig *rig, int array, size_t offset, void *data, size_t bytes,
                struct error *error)
{
    return copy_now(rig, data, (char *)rig->queue.data[array] + offset, bytes, error);
}

static bool time_task(struct rig *rig, const struct task *task, size_t count,
                      const struct axes *axes, struct totals *totals, double *seconds,
                      struct error *error)
{
    struct queue *queue = &rig->queue;
    return queue_mark(queue, QUEUE_START, error) && queue_clear(queue, error) &&
           queue_task(queue, task, count, axes, error) && queue_mark(queue, QUEUE_STOP, error) &&
           queue_seconds(queue, seconds, error) &&
           copy_now(rig, totals, queue->totals, sizeof *totals, error);
}

/* A sum or a dot product lands in the first bytes of the queue's totals. */
static bool queue_baseline(struct rig *rig, enum baseline baseline, enum dtype type, size_t count,
                           struct error *error)
{
    struct queue *queue = &rig->queue;
    void *first = queue->data[TILE_FIRST], *mapped = queue->data[TILE_MAPPED];
    size_t bytes = count * dtype_size(type);
    blas_dot *dot = type == DTYPE_FLOAT64 ? rig->blas.dot_double : rig->blas.dot_float;
    switch (baseline) {
    case BASELINE_SUM:
        return CUDA(error, launch_cub_sum, &queue->launch, type, first, count, rig->cub_scratch,
                    &rig->cub_scratch_bytes, queue->totals);
    case BASELINE_DOT:
        return dot(rig->blas.handle, (int)count, first, 1, queue->data[TILE_SECOND], 1,
                   queue->totals) == 0 ||
               FAIL(error, "cuBLAS's dot product failed");
    case BASELINE_COPY:
        return queue_copy(queue, mapped, first, bytes, error);
    case BASELINE_UPLOAD:
        return queue_copy(queue, mapped, rig->pinned, bytes, error);
    default:
        return queue_copy(queue, rig->pinned, first, bytes, error);
    }
}

static bool time_baseline(struct rig *rig, enum baseline baseline, enum dtype type, size_t count,
                          double *value, double *seconds, struct error *error)
{
    struct queue *queue = &rig->queue;
    uint64_t bits = 0;
    bool ok = queue_mark(queue, QUEUE_START, error) &&
              queue_baseline(rig, baseline, type, count, error) &&
              queue_mark(queue, QUEUE_STOP, error) && queue_seconds(queue, seconds, error) &&
              copy_now(rig, &bits, queue->totals, dtype_size(type), error);
    *value = element_real(type, bits);
    return ok;
}

static void close_rig(struct rig *rig)
{
    if (!rig)
        return;
    if (rig->blas.handle) {
        int (*destroy)(void *) = dlsym(rig->blas.library, "cublasDestroy_v2");
        destroy(rig->blas.handle);
    }
    cudaFree(rig->cub_scratch);
    cudaFreeHost(rig->pinned);
    queue_close(&rig->queue);
    free(rig);
}

const struct rig_ops rig_cuda = {
    .default_bytes = 4 * GIB,
    .open = open_rig,
    .baseline_name = baseline_name,
    .put = put,
    .get = get,
    .time_task = time_task,
    .time_baseline = time_baseline,
    .close = close_rig,
};
