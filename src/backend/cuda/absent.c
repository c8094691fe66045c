/* Stands in for the rest of this folder in a build without CUDA. */
#include "src/backend/gpu.h"

static bool refuse(struct error *error)
{
    return FAIL(error, "this cudist was built without CUDA; configure it with --with-cuda");
}

bool gpu_list(struct gpu gpus[MAX_GPUS], int *count, struct error *error)
{
    (void)gpus;
    *count = 0;
    return refuse(error);
}

bool gpu_start(int device, const struct backend **backend, struct error *error)
{
    (void)device, (void)backend;
    return refuse(error);
}

const char *gpu_runtime_version(void)
{
    return NULL;
}

void *gpu_thread_binding(void)
{
    return NULL;
}

void gpu_restore_binding(void *binding)
{
    (void)binding;
}
