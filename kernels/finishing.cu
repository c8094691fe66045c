/* Finishing cells, with a thread for each. */
#include "kernels/common/finishing.h"
#include "kernels/device.cuh"

namespace
{

constexpr unsigned FINISHING_THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 2;

__global__ void __launch_bounds__(FINISHING_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    finishing_kernel(const __grid_constant__ finishing all)
{
    finishing_counts sum = {};
    for (size_t cell = grid_thread(); cell < all.count; cell += grid_threads()) {
        const finishing_counts own = finishing_take(&all, cell);
        sum.values += own.values;
        sum.unfinished += own.unfinished;
    }
    warp_count(sum.values, &all.counts->values);
    warp_count(sum.unfinished, &all.counts->unfinished);
}

} // namespace

cudaError_t launch_finishing(const launch *on, const finishing *all)
{
    finishing_kernel<<<blocks_for(all->count, FINISHING_THREADS,
                                  BLOCKS_PER_MULTIPROCESSOR * on->multiprocessors),
                       FINISHING_THREADS, 0, on->stream>>>(*all);
    return cudaGetLastError();
}
