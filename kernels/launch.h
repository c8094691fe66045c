/* The CUDA kernels' launchers. Each queues work on the stream and returns without waiting. All
 * arrays are device memory, aligned to 16 bytes, but along axes only to their elements. */
#pragma once

#include "kernels/common/encoding_batch.h"
#include "kernels/common/kernel.h"
#include "kernels/common/moves.h"
#include "kernels/common/strided_copy.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

struct finishing;
struct slide;

struct launch {
    cudaStream_t stream;
    int multiprocessors;
    int shared_bytes; /* the most that a block may ask for */
};

cudaError_t launch_program(const struct launch *launch, const struct kernel_args *args);

/* One for each `enum kernel`. They take no notice of a program. */
cudaError_t launch_cells(const struct launch *launch, const struct kernel_args *args);
cudaError_t launch_sum(const struct launch *launch, const struct kernel_args *args);
cudaError_t launch_stats(const struct launch *launch, const struct kernel_args *args);
cudaError_t launch_dot(const struct launch *launch, const struct kernel_args *args);
cudaError_t launch_compare(const struct launch *launch, const struct kernel_args *args);
cudaError_t launch_count(const struct launch *launch, const struct kernel_args *args);
cudaError_t launch_map(const struct launch *launch, const struct kernel_args *args);

/* See kernel_searches. launch_compare calls it by itself, before it overwrites its inputs. */
cudaError_t launch_positions(const struct launch *launch, const struct kernel_args *args);

/* `most` is the largest count among the lists. */
cudaError_t launch_decode(const struct launch *launch, struct chunk_list *lists, unsigned count,
                          unsigned most);
cudaError_t launch_place(const struct launch *launch, const struct placement *box, void *out);

cudaError_t launch_finishing(const struct launch *launch, const struct finishing *finishing);
cudaError_t launch_slide(const struct launch *launch, const struct slide *slide);

cudaError_t launch_moves(cudaStream_t stream, const struct moves *moves);
cudaError_t launch_strided_copy(cudaStream_t stream, const struct strided_copy *copy);

cudaError_t launch_encode(cudaStream_t stream, const struct encoding_batch *batch);

/* The chunks that launch_decode works on at the same time. */
size_t launch_decode_at_once(const struct launch *launch);

/* The bytes of scratch that launch_cells needs for this many elements. */
size_t launch_cells_scratch(const struct launch *launch, plane_set planes, size_t elements);

/* In place of launch_program for a native addition, and then launch_sum: both in one pass. */
cudaError_t launch_add_sum(const struct launch *launch, const struct kernel_args *args);

/* CUB's inexact sum of float32 or float64, as a baseline. With a null `scratch` it only sets
 * `*scratch_bytes`. */
cudaError_t launch_cub_sum(const struct launch *launch, enum dtype type, const void *data,
                           size_t count, void *scratch, size_t *scratch_bytes, void *sum);

#ifdef __cplusplus
}
#endif
