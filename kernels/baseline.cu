/* CUB's sum. Only `cudist bench` calls it. */
#include "kernels/launch.h"

#include <cub/device/device_reduce.cuh>

namespace
{

template <class Real>
cudaError_t start(const launch *on, const void *data, size_t count, void *scratch,
                  size_t *scratch_bytes, void *sum)
{
    return cub::DeviceReduce::Sum(scratch, *scratch_bytes, static_cast<const Real *>(data),
                                  static_cast<Real *>(sum), int(count), on->stream);
}

} // namespace

cudaError_t launch_cub_sum(const launch *on, dtype type, const void *data, size_t count,
                           void *scratch, size_t *scratch_bytes, void *sum)
{
    auto chosen = type == DTYPE_FLOAT64 ? start<double> : start<float>;
    return chosen(on, data, count, scratch, scratch_bytes, sum);
}
