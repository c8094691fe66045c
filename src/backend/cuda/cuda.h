/* What the files of the CUDA back end share. */
#pragma once

#include "kernels/launch.h"
#include "src/backend/backend.h"

/* True if the call succeeded; otherwise the error names it. */
#define CUDA(error, function, ...) cuda_succeeded(function(__VA_ARGS__), #function, error)

bool cuda_succeeded(cudaError_t status, const char *call, struct error *error);

/* What `cudist bench` has needed for its baselines. cuBLAS's functions return 0 for success. */
struct cuda_baselines {
    struct buffer scratch; /* CUB's */
    void *library, *handle;
    int (*dot[2])(void *handle, int count, const void *x, int x_step, const void *y, int y_step,
                  void *result); /* of float32 and float64 */
};

/* A back end on one GPU. */
struct cuda_device {
    struct backend base;
    int number;
    cudaStream_t stream[QUEUE_COUNT];
    struct launch launch;
    struct spin_lock turn;
    atomic_uint encoders;
    struct cuda_baselines baselines;
};

static inline struct cuda_device *cuda_device_of(const struct backend *backend)
{
    return (struct cuda_device *)backend;
}

/* Binds the calling thread to the device, and gives the means to launch on it. */
const struct launch *cuda_enter(const struct backend *backend, struct error *error);

const char *cuda_baseline_name(const struct backend *backend, enum baseline baseline);
bool cuda_launch_baseline(const struct backend *backend, enum dtype type, const void *a,
                          const void *b, size_t count, void *result, struct error *error);
void cuda_close_baselines(const struct backend *backend);
