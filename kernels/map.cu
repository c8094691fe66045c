/* Element-wise operations. */
#include "kernels/common/map.h"
#include "kernels/device.cuh"

namespace
{

constexpr int THREADS = 256;

/* One packet per thread; the threads after the last whole packet take one element each. */
template <class Real>
__global__ void __launch_bounds__(THREADS)
    native_kernel(map_op op, const Real *a, const Real *b, size_t count, Real *out)
{
    constexpr int SIZE = Packet<Real>::SIZE;
    size_t packets = count / SIZE, index = grid_thread();
    if (index < packets) {
        Packet<Real> x = load_packet(a, index), y = load_packet(b, index);
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            x.item[i] = canonical(MAP_APPLY(op, x.item[i], y.item[i]));
        store_packet(x, out, index);
    } else if (size_t i = packets * SIZE + (index - packets); i < count) {
        out[i] = canonical(MAP_APPLY(op, a[i], b[i]));
    }
}

__global__ void __launch_bounds__(THREADS)
    general_kernel(const __grid_constant__ task work, const void *a, const void *b, size_t count,
                   void *out, totals *result)
{
    unsigned missing = 0, misfits = 0, collisions = 0, changed = 0;
    for (size_t i = grid_thread(); i < count; i += grid_threads()) {
        uint64_t bits;
        map_outcome outcome = map_element(&work, element_load(work.input[0].type, a, i),
                                          element_load(work.input[1].type, b, i), &bits, &changed);
        element_store(work.mapped.type, bits, out, i);
        missing += outcome == MAP_MISSING;
        misfits += outcome == MAP_MISFIT;
        collisions += outcome == MAP_COLLISION;
    }
    if (!encoding_has_missing(&work.mapped))
        warp_count(missing, &result->missing);
    warp_count(misfits, &result->misfits);
    warp_count(collisions, &result->collisions);
    warp_count(changed, &result->changed);
}

template <class Real>
void start_native(const launch *on, map_op op, const void *a, const void *b, size_t count,
                  void *out)
{
    constexpr int SIZE = Packet<Real>::SIZE;
    native_kernel<<<blocks_for(count / SIZE + count % SIZE, THREADS), THREADS, 0, on->stream>>>(
        op, static_cast<const Real *>(a), static_cast<const Real *>(b), count,
        static_cast<Real *>(out));
}

} // namespace

cudaError_t launch_map(const launch *on, const task *work, const void *a, const void *b,
                       size_t count, void *out, totals *result)
{
    if (!map_is_native(work)) {
        unsigned blocks = blocks_for(count, THREADS, size_t(8) * on->multiprocessors);
        general_kernel<<<blocks, THREADS, 0, on->stream>>>(*work, a, b, count, out, result);
    } else if (work->mapped.type == DTYPE_FLOAT64) {
        start_native<double>(on, work->map, a, b, count, out);
    } else {
        start_native<float>(on, work->map, a, b, count, out);
    }
    return cudaGetLastError();
}
