/* Copies within a device: many in one launch, and one with strides. */
#include "kernels/device.cuh"

namespace
{

constexpr unsigned MOVE_THREADS = 256, MOVED_PER_BLOCK = 1 << 15, MOST_BLOCKS_PER_MOVE = 1024;

template <class Unit>
__device__ __forceinline__ void move_as(const struct move &own)
{
#pragma unroll 4
    for (size_t i = grid_thread(); i < own.bytes / sizeof(Unit); i += grid_threads())
        reinterpret_cast<Unit *>(own.to)[i] = __ldg(reinterpret_cast<const Unit *>(own.from) + i);
}

/* A row of blocks for each. */
__global__ void __launch_bounds__(MOVE_THREADS) move_kernel(const __grid_constant__ moves all)
{
    const auto own = all.move[blockIdx.y];
    const size_t odd = uintptr_t(own.to) | uintptr_t(own.from) | own.bytes;
    if (odd % sizeof(uint4) == 0)
        move_as<uint4>(own);
    else if (odd % sizeof(uint32_t) == 0)
        move_as<uint32_t>(own);
    else
        move_as<uint8_t>(own);
}

constexpr unsigned STRIDED_THREADS = 256, COPIED_PER_THREAD = 8;

/* A thread's elements lie a warp apart, so it seldom has to work out more than one's place. */
template <class Item>
__global__ void __launch_bounds__(STRIDED_THREADS)
    strided_kernel(const __grid_constant__ strided_copy copy)
{
    const unsigned first =
        unsigned(grid_thread()) / WARP * WARP * COPIED_PER_THREAD + threadIdx.x % WARP;
    copied_run run = {};
    Item items[COPIED_PER_THREAD] = {};
    int64_t places[COPIED_PER_THREAD] = {};
#pragma unroll
    for (unsigned k = 0; k < COPIED_PER_THREAD && first + k * WARP < copy.count; k++) {
        if (run.length > WARP)
            run = {run.from + WARP * copy.axis[0].from_stride,
                   run.to + WARP * copy.axis[0].to_stride, run.length - WARP};
        else
            run = strided_copy_run(&copy, first + k * WARP);
        items[k] = static_cast<const Item *>(copy.from)[run.from];
        places[k] = run.to;
    }
#pragma unroll
    for (unsigned k = 0; k < COPIED_PER_THREAD; k++)
        if (first + k * WARP < copy.count)
            static_cast<Item *>(copy.to)[places[k]] = items[k];
}

} // namespace

cudaError_t launch_strided_copy(cudaStream_t stream, const strided_copy *copy)
{
    const auto kernel = copy->item_bytes == 1   ? strided_kernel<uint8_t>
                        : copy->item_bytes == 2 ? strided_kernel<uint16_t>
                        : copy->item_bytes == 4 ? strided_kernel<uint32_t>
                                                : strided_kernel<uint64_t>;
    kernel<<<blocks_for(copy->count, STRIDED_THREADS * COPIED_PER_THREAD), STRIDED_THREADS, 0,
             stream>>>(*copy);
    return cudaGetLastError();
}

cudaError_t launch_moves(cudaStream_t stream, const moves *all)
{
    size_t longest = 0;
    for (uint32_t i = 0; i < all->count; i++)
        longest = max(longest, all->move[i].bytes);
    const dim3 blocks(blocks_for(longest, MOVED_PER_BLOCK, MOST_BLOCKS_PER_MOVE), all->count);
    move_kernel<<<blocks, MOVE_THREADS, 0, stream>>>(*all);
    return cudaGetLastError();
}
