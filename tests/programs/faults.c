/* Linked into a copy of cudist with the linker's --wrap, for faults that cannot be made for real.
 * CUDIST_FAULT=CALL:N makes that call fail from its Nth use on. With CUDIST_TRACE set, writes,
 * syncs and renames are reported on standard error. While the file that CUDIST_HOLD names exists,
 * reads of data wait, so that a test can change things in the middle of a job. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

static bool due(const char *call)
{
    static atomic_long uses;
    const char *fault = getenv("CUDIST_FAULT");
    size_t length = strlen(call);
    if (getenv("CUDIST_TRACE") && strstr("fsync link rename", call))
        fprintf(stderr, "trace: %s\n", call);
    return fault && strncmp(fault, call, length) == 0 && fault[length] == ':' &&
           ++uses >= strtol(fault + length + 1, NULL, 10);
}

static off_t traced_write(size_t bytes, off_t offset)
{
    if (getenv("CUDIST_TRACE"))
        fprintf(stderr, "wrote %jd %zu\n", (intmax_t)offset, bytes);
    return offset;
}

/* Smaller reads are of metadata. */
static size_t held_read(size_t bytes)
{
    const char *hold = getenv("CUDIST_HOLD");
    while (hold && bytes >= 65536 && access(hold, F_OK) == 0)
        usleep(1000);
    return bytes;
}

#define FAULT(type, call, parameters, arguments, failure)                                          \
    type __real_##call parameters;                                                                 \
    type __wrap_##call parameters;                                                                 \
    type __wrap_##call parameters                                                                  \
    {                                                                                              \
        return due(#call) ? (failure) : __real_##call arguments;                                   \
    }

FAULT(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
      (at, bytes, access, flags, file, offset), (errno = ENOMEM, MAP_FAILED))
FAULT(ssize_t, pread, (int file, void *data, size_t bytes, off_t offset),
      (file, data, held_read(bytes), offset), (errno = EIO, -1))
FAULT(ssize_t, pwrite, (int file, const void *data, size_t bytes, off_t offset),
      (file, data, bytes, traced_write(bytes, offset)), (errno = EIO, -1))
FAULT(int, fsync, (int file), (file), (errno = EIO, -1))
FAULT(int, link, (const char *from, const char *to), (from, to), (errno = EPERM, -1))
FAULT(int, rename, (const char *from, const char *to), (from, to), (errno = EIO, -1))
FAULT(int, MPI_Finalize, (void), (), raise(SIGTERM))

#ifdef WITH_CUDA
FAULT(cudaError_t, cudaSetDevice, (int device), (device), cudaErrorDevicesUnavailable)
FAULT(cudaError_t, cudaMalloc, (void **data, size_t bytes), (data, bytes),
      cudaErrorMemoryAllocation)
FAULT(cudaError_t, cudaEventSynchronize, (cudaEvent_t event), (event), cudaErrorECCUncorrectable)

/* With one multiprocessor, a small array gives each thread as many elements as gigabytes would. */
static cudaError_t one_multiprocessor(int *value, enum cudaDeviceAttr attribute, int device);
FAULT(cudaError_t, cudaDeviceGetAttribute, (int *value, enum cudaDeviceAttr attribute, int device),
      (value, attribute, device), one_multiprocessor(value, attribute, device))

static cudaError_t one_multiprocessor(int *value, enum cudaDeviceAttr attribute, int device)
{
    cudaError_t status = __real_cudaDeviceGetAttribute(value, attribute, device);
    if (attribute == cudaDevAttrMultiProcessorCount)
        *value = 1;
    return status;
}
#endif
