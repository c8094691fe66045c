/* What the files of the CUDA back end share. */
#ifndef CUDIST_CUDA_H
#define CUDIST_CUDA_H

#include "kernels/launch.h"
#include "src/backend/backend.h"

/* True if the call succeeded; otherwise the error names it. */
#define CUDA(error, function, ...) cuda_succeeded(function(__VA_ARGS__), #function, error)

bool cuda_succeeded(cudaError_t status, const char *call, struct error *error);

/* A process uses one device at a time. This starts it, and makes it the back end's. */
bool cuda_start(int device, struct error *error);

/* Binds the calling thread to that device, and gives the means to launch on it. */
const struct launch *cuda_enter(struct error *error);

const char *cuda_baseline_name(enum baseline baseline);
bool cuda_launch_baseline(enum dtype type, const void *a, const void *b, size_t count, void *result,
                          struct error *error);

extern const struct backend backend_cuda;

#endif
