/* The GPU's inexact baselines for `cudist bench`: CUB's sum and cuBLAS's dot product. What they
 * allocate lasts until the process ends. */
#include "src/backend/cuda/cuda.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* cuBLAS is only a baseline, so it is loaded on demand and nothing else needs it installed. Its
 * functions return 0 for success. */
typedef int blas_dot(void *handle, int count, const void *x, int x_step, const void *y, int y_step,
                     void *result);

struct blas {
    void *library, *handle;
    blas_dot *dot_float, *dot_double;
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

static const struct blas *loaded_blas(void)
{
    static struct blas blas;
    struct error ignored;
    const struct launch *on = blas.library ? NULL : cuda_enter(&ignored);
    if (on)
        open_blas(&blas, on->stream);
    return &blas;
}

const char *cuda_baseline_name(enum baseline baseline)
{
    static const char *const names[BASELINE_COUNT] = {"CUB sum", "cuBLAS dot", "device copy",
                                                      "host to device", "device to host"};
    return baseline == BASELINE_DOT && !loaded_blas()->dot_double ? NULL : names[baseline];
}

static bool sum_with_cub(const struct launch *on, enum dtype type, const void *data, size_t count,
                         void *result, struct error *error)
{
    static struct buffer scratch;
    size_t needed;
    if (!CUDA(error, launch_cub_sum, on, type, data, count, NULL, &needed, result))
        return false;
    if (!scratch.data || needed > scratch.bytes) {
        backend_cuda.close_memory(&scratch);
        if (!backend_cuda.open_memory(&scratch, needed, error))
            return false;
    }
    return CUDA(error, launch_cub_sum, on, type, data, count, scratch.data, &needed, result);
}

bool cuda_launch_baseline(enum dtype type, const void *a, const void *b, size_t count, void *result,
                          struct error *error)
{
    const struct launch *on = cuda_enter(error);
    if (!on)
        return false;
    if (!b)
        return sum_with_cub(on, type, a, count, result, error);
    const struct blas *blas = loaded_blas();
    blas_dot *dot = type == DTYPE_FLOAT64 ? blas->dot_double : blas->dot_float;
    return dot(blas->handle, (int)count, a, 1, b, 1, result) == 0 ||
           FAIL(error, "cuBLAS's dot product failed");
}
