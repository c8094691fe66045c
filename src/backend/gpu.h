/* Finding and starting GPUs. In a build without CUDA, gpu_list says so. */
#pragma once

#include "src/backend/backend.h"
#include "src/cluster/assign.h"

struct gpu {
    char name[256];
    char uuid[UUID_TEXT];
    char pci[20];
    int major, minor; /* compute capability */
    int multiprocessors;
    uint64_t memory_bytes;
    double peak_bytes_per_second;
};

/* The GPUs that this process sees, by device number. Having none is a failure that says why. */
bool gpu_list(struct gpu gpus[MAX_GPUS], int *count, struct error *error);

/* Binds the calling thread to a device with cudaSetDevice, and gives a back end with queues of its
 * own there. The caller closes that. */
bool gpu_start(int device, const struct backend **backend, struct error *error);

/* What the calling thread is bound to, which may be nothing, and binding it to that again. */
void *gpu_thread_binding(void);
void gpu_restore_binding(void *binding);

/* The CUDA runtime's version, or NULL in a build without it. */
const char *gpu_runtime_version(void);
