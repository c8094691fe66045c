/* A comparison. Once the differences and their positions are found, the pairs that are not summed
 * are set to zero, and the kernels for statistics and dot products take the rest. */
#include "kernels/device.cuh"

namespace
{

constexpr int THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 4;

__global__ void __launch_bounds__(THREADS)
    differences_kernel(const __grid_constant__ task work, const void *a, const void *b,
                       size_t count, totals *result)
{
    differences mine = {};
    for (size_t i = grid_thread(); i < count; i += grid_threads())
        differences_take(&mine, difference_at(&work, a, b, i));
    const differences all = {uint32_t(warp_sum(mine.different)),
                             uint32_t(warp_sum(mine.nan_mismatches)),
                             uint32_t(warp_sum(mine.missing_mismatches)),
                             uint32_t(warp_sum(mine.both_missing)),
                             uint32_t(warp_sum(mine.unsummed)),
                             warp_max(mine.absolute),
                             warp_max(mine.relative)};
    if (leads_warp())
        totals_take_differences(result, all);
}

__global__ void __launch_bounds__(THREADS)
    zeroing_kernel(const __grid_constant__ task work, void *a, void *b, size_t count,
                   const totals *result)
{
    if (result->counted[COUNTED_UNSUMMED] == 0)
        return;
    for (size_t i = grid_thread(); i < count; i += grid_threads()) {
        if (!difference_at(&work, a, b, i).is_summed) {
            element_store(work.input[0].type, 0, a, i);
            element_store(work.input[1].type, 0, b, i);
        }
    }
}

cudaError_t add_sums(const launch *on, const kernel_args *args, int which)
{
    const int first = which == TOTALS_OF_SECOND;
    task plain = {};
    kernel_args part = *args;
    plain.inputs = which == TOTALS_OF_BOTH ? 2 : 1;
    plain.keeps = which == TOTALS_OF_BOTH ? KEEP_PRODUCTS : KEEP_SUM | KEEP_PRODUCTS;
    plain.input[0].type = args->task->input[first].type;
    plain.input[1].type = args->task->input[1].type;
    part.task = &plain;
    part.input[0] = args->input[first];
    part.totals += which;
    return which == TOTALS_OF_BOTH ? launch_dot(on, &part) : launch_stats(on, &part);
}

} // namespace

cudaError_t launch_compare(const launch *on, const kernel_args *args)
{
    const unsigned blocks =
        blocks_for(args->count, THREADS, size_t(BLOCKS_PER_MULTIPROCESSOR) * on->multiprocessors);
    void *a = const_cast<void *>(args->input[0]), *b = const_cast<void *>(args->input[1]);
    differences_kernel<<<blocks, THREADS, 0, on->stream>>>(*args->task, a, b, args->count,
                                                           args->totals);
    cudaError_t status = launch_positions(on, args);
    zeroing_kernel<<<blocks, THREADS, 0, on->stream>>>(*args->task, a, b, args->count,
                                                       args->totals);
    for (int which = TOTALS_OF_FIRST; which < MAX_TOTALS && status == cudaSuccess; which++)
        status = add_sums(on, args, which);
    return status;
}
