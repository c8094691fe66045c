/* The search for positions. Its threads end at once unless the launch may have a better one. */
#include "kernels/device.cuh"

namespace
{

constexpr int THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 4;

__global__ void __launch_bounds__(THREADS)
    search_kernel(const __grid_constant__ task work, const void *a, const void *b, size_t count,
                  uint64_t first, totals *result)
{
    const int p = blockIdx.y;
    const uint64_t key = totals_key(result, p);
    if (!key_is_sought(&work, p, key) || !position_yields(&result->position[p], key, ~first))
        return;
    uint64_t found = 0;
    for (size_t i = grid_thread(); i < count && !found; i += grid_threads())
        found = element_has_key(&work, p, key, a, b, i) ? ~uint64_t(i) : 0;
    found = warp_max(found);
    if (found && leads_warp())
        shared_raise(&result->candidate[p], found);
}

__global__ void settle_kernel(const __grid_constant__ task work,
                              const __grid_constant__ numbering numbers, const void *a,
                              const void *b, totals *result)
{
    const int p = threadIdx.x;
    position_settle(result, &work, p, totals_key(result, p), &numbers, a, b);
}

} // namespace

cudaError_t launch_positions(const launch *on, const kernel_args *args)
{
    const dim3 blocks(
        blocks_for(args->count, THREADS, size_t(BLOCKS_PER_MULTIPROCESSOR) * on->multiprocessors),
        POSITION_MARKING_NAN);
    search_kernel<<<blocks, THREADS, 0, on->stream>>>(*args->task, args->input[0], args->input[1],
                                                      args->count, args->numbering.first,
                                                      args->totals);
    settle_kernel<<<1, POSITION_COUNT, 0, on->stream>>>(
        *args->task, args->numbering, args->input[0], args->input[1], args->totals);
    return cudaGetLastError();
}
