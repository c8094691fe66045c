/* The CUDA kernels' launchers. Each queues work on the stream and returns without waiting. All
 * pointers are device memory, aligned to 16 bytes; `count` is at most MAX_TILE_ELEMENTS. */
#ifndef CUDIST_LAUNCH_H
#define CUDIST_LAUNCH_H

#include "kernels/common/partial.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

struct launch {
    cudaStream_t stream;
    int multiprocessors;
    int shared_bytes; /* the most that a block may ask for */
};

/* These five add to `totals`. */
cudaError_t launch_sum(const struct launch *launch, const struct encoding *encoding,
                       const void *data, size_t count, struct totals *totals);

/* Adds two plain float32 or float64 arrays and sums the result in one pass. `out` may be null. */
cudaError_t launch_add_sum(const struct launch *launch, enum dtype type, const void *a,
                           const void *b, size_t count, void *out, struct totals *totals);

/* Counts missing results only if the task has no marker for them. */
cudaError_t launch_map(const struct launch *launch, const struct task *task, const void *a,
                       const void *b, size_t count, void *out, struct totals *totals);

cudaError_t launch_stats(const struct launch *launch, const struct task *task, const void *data,
                         size_t count, struct totals *totals);

cudaError_t launch_dot(const struct launch *launch, const struct task *task, const void *a,
                       const void *b, size_t count, struct totals *totals);

/* The partials that launch_axes needs as scratch for a tile of this many elements. */
size_t launch_axes_scratch(size_t elements);

/* Writes one partial per cell. */
cudaError_t launch_axes(const struct launch *launch, const struct task *task,
                        const struct axes *axes, const void *data, struct partial *scratch,
                        struct partial *partials);

/* CUB's inexact sum of float32 or float64, as a baseline. With a null `scratch` it only sets
 * `*scratch_bytes`. */
cudaError_t launch_cub_sum(const struct launch *launch, enum dtype type, const void *data,
                           size_t count, void *scratch, size_t *scratch_bytes, void *sum);

#ifdef __cplusplus
}
#endif

#endif
