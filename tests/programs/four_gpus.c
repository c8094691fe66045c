/* Shows the first GPU as four. It is linked in with the linker's --wrap, and aborts where a thread
 * works on another of them than its context's, which in a rank is the one that was started. */
#include "src/backend/gpu.h"

#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { GPUS = 4 };

static atomic_int started;

/* As in CUDA, a new thread has the first. */
static _Thread_local int current;

static void check(const char *call)
{
    if (current == started)
        return;
    fprintf(stderr, "%s on GPU %d, but the context's is %d\n", call, current, (int)started);
    abort();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker chooses these
 * names. */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
#define WRAP_CHECKED(name, parameters, arguments)                                                  \
    WRAP(name);                                                                                    \
    cudaError_t __wrap_##name parameters                                                           \
    {                                                                                              \
        check(#name);                                                                              \
        return __real_##name arguments;                                                            \
    }

WRAP(gpu_list);
WRAP(gpu_start);
WRAP(cudaSetDevice);
WRAP(cudaGetDevice);
WRAP(cudaDeviceGetAttribute);

bool __wrap_gpu_list(struct gpu gpus[MAX_GPUS], int *count, struct error *error)
{
    if (!__real_gpu_list(gpus, count, error))
        return false;
    for (*count = 1; *count < GPUS; ++*count) {
        gpus[*count] = gpus[0];
        snprintf(gpus[*count].uuid, sizeof gpus->uuid, "GPU-copy-%d", *count);
    }
    return true;
}

bool __wrap_gpu_start(int device, const struct backend **backend, struct error *error)
{
    started = device;
    return __real_gpu_start(device, backend, error);
}

cudaError_t __wrap_cudaSetDevice(int device)
{
    current = device;
    return device < GPUS ? __real_cudaSetDevice(0) : cudaErrorInvalidDevice;
}

cudaError_t __wrap_cudaGetDevice(int *device)
{
    *device = current;
    return cudaSuccess;
}

cudaError_t __wrap_cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    (void)device;
    return __real_cudaDeviceGetAttribute(value, attribute, 0);
}

/* Every launch of a kernel is followed by the last of these. */
WRAP_CHECKED(cudaMalloc, (void **data, size_t bytes), (data, bytes))
WRAP_CHECKED(cudaFree, (void *data), (data))
WRAP_CHECKED(cudaMemGetInfo, (size_t * unused, size_t *total), (unused, total))
WRAP_CHECKED(cudaHostRegister, (void *data, size_t bytes, unsigned flags), (data, bytes, flags))
WRAP_CHECKED(cudaHostUnregister, (void *data), (data))
WRAP_CHECKED(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned flags), (event, flags))
WRAP_CHECKED(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), (event, stream))
WRAP_CHECKED(cudaMemsetAsync, (void *data, int value, size_t bytes, cudaStream_t stream),
             (data, value, bytes, stream))
WRAP_CHECKED(cudaMemcpyAsync,
             (void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
              cudaStream_t stream),
             (to, from, bytes, kind, stream))
WRAP_CHECKED(cudaGetLastError, (void), ())
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
