/* Many short copies in one launch, with a block of threads for each. */
#include "kernels/device.cuh"

namespace
{

constexpr unsigned MOVE_THREADS = 256;

__global__ void __launch_bounds__(MOVE_THREADS) move_kernel(const __grid_constant__ moves all)
{
    const auto own = all.move[blockIdx.x];
    for (unsigned i = threadIdx.x; i < own.bytes; i += MOVE_THREADS)
        own.to[i] = own.from[i];
}

} // namespace

cudaError_t launch_moves(cudaStream_t stream, const moves *all)
{
    move_kernel<<<all->count, MOVE_THREADS, 0, stream>>>(*all);
    return cudaGetLastError();
}
