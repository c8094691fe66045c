/* Encoding gzip chunks, with a block of threads for each segment. */
#include "kernels/device.cuh"
#include "kernels/encode/encode.h"

namespace
{

/* Planning has shared memory for no more. */
constexpr int BLOCKS_PER_MULTIPROCESSOR = 4;

template <encoding_step STEP>
__global__ void __launch_bounds__(BLOCK_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    encode_kernel(const __grid_constant__ encoding_batch batch)
{
    extern __shared__ uint4 memory[];
    encode_segment(STEP, memory, &batch, blockIdx.x);
}

} // namespace

cudaError_t launch_encode(cudaStream_t stream, const encoding_batch *batch)
{
    void (*const kernels[STEP_COUNT])(encoding_batch) = {
        encode_kernel<STEP_SHUFFLE>, encode_kernel<STEP_PLAN>, encode_kernel<STEP_EMIT>,
        encode_kernel<STEP_ADD_UP>, encode_kernel<STEP_SEAL>};
    const unsigned segments = batch->count * encoding_segments(&batch->format);
    cudaError_t status =
        cudaFuncSetAttribute(kernels[STEP_PLAN], cudaFuncAttributeMaxDynamicSharedMemorySize,
                             int(encoding_step_bytes(STEP_PLAN)));
    if (status == cudaSuccess)
        status = cudaMemsetAsync(batch->extent, 0, batch->result_bytes, stream);
    for (int step = 0; status == cudaSuccess && step < encoding_steps(&batch->format); step++) {
        kernels
            [step]<<<segments, BLOCK_THREADS, encoding_step_bytes(encoding_step(step)), stream>>>(
                *batch);
        status = cudaGetLastError();
    }
    return status;
}
