/* The GPU's inexact baselines for `cudist bench`: CUB's sum and cuBLAS's dot product.  */
#include "src/backend/cuda/cuda.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

/* cuBLAS is only a baseline, so it is loaded on demand and nothing else needs it installed. */
static void open_blas(struct cuda_baselines *blas, cudaStream_t stream)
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
        blas->dot[0] = dlsym(blas->library, "cublasSdot_v2");
        blas->dot[1] = dlsym(blas->library, "cublasDdot_v2");
    }
}

static const struct cuda_baselines *with_blas(const struct backend *backend)
{
    struct cuda_baselines *own = &cuda_device_of(backend)->baselines;
    struct error ignored;
    const struct launch *on = own->library ? NULL : cuda_enter(backend, &ignored);
    if (on)
        open_blas(own, on->stream);
    return own;
}

const char *cuda_baseline_name(const struct backend *backend, enum baseline baseline)
{
    static const char *const names[BASELINE_COUNT] = {"CUB sum", "cuBLAS dot", "device copy",
                                                      "host to device", "device to host"};
    return baseline == BASELINE_DOT && !with_blas(backend)->dot[1] ? NULL : names[baseline];
}

static bool sum_with_cub(const struct backend *backend, enum dtype type, const void *data,
                         size_t count, void *result, struct error *error)
{
    const struct launch *on = &cuda_device_of(backend)->launch;
    struct buffer *scratch = &cuda_device_of(backend)->baselines.scratch;
    size_t needed;
    if (!CUDA(error, launch_cub_sum, on, type, data, count, NULL, &needed, result))
        return false;
    if (!scratch->data || needed > scratch->bytes) {
        backend->close_memory(backend, scratch);
        if (!backend->open_memory(backend, scratch, needed, error))
            return false;
    }
    return CUDA(error, launch_cub_sum, on, type, data, count, scratch->data, &needed, result);
}

bool cuda_launch_baseline(const struct backend *backend, enum dtype type, const void *a,
                          const void *b, size_t count, void *result, struct error *error)
{
    if (!cuda_enter(backend, error))
        return false;
    if (!b)
        return sum_with_cub(backend, type, a, count, result, error);
    const struct cuda_baselines *blas = with_blas(backend);
    return blas->dot[type == DTYPE_FLOAT64](blas->handle, (int)count, a, 1, b, 1, result) == 0 ||
           FAIL(error, "cuBLAS's dot product failed");
}

void cuda_close_baselines(const struct backend *backend)
{
    struct cuda_baselines *own = &cuda_device_of(backend)->baselines;
    int (*destroy)(void *) = own->handle ? dlsym(own->library, "cublasDestroy_v2") : NULL;
    if (destroy)
        destroy(own->handle);
    backend->close_memory(backend, &own->scratch);
}
