/* Sliding windows, with a thread for each column. */
#include "kernels/common/slide.h"
#include "kernels/device.cuh"

namespace
{

constexpr unsigned SLIDE_THREADS = 128;

template <bool ADDS>
__global__ void __launch_bounds__(SLIDE_THREADS, 8) slide_kernel(const __grid_constant__ slide all)
{
    if (grid_thread() < all.windows.columns)
        slide_column(ADDS, &all, grid_thread());
}

} // namespace

cudaError_t launch_slide(const launch *on, const slide *all)
{
    const auto kernel =
        window_adds(&all->windows.window) ? slide_kernel<true> : slide_kernel<false>;
    kernel<<<blocks_for(all->windows.columns, SLIDE_THREADS), SLIDE_THREADS, 0, on->stream>>>(*all);
    return cudaGetLastError();
}
