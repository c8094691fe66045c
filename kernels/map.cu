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

/* `zeroed`, unless it is null, gets the results again with zeros for the missing ones. */
__global__ void __launch_bounds__(THREADS)
    general_kernel(const __grid_constant__ task work, const void *a, const void *b, size_t count,
                   void *out, void *zeroed, totals *result)
{
    unsigned missing = 0, misfits = 0, collisions = 0, changed = 0;
    for (size_t i = grid_thread(); i < count; i += grid_threads()) {
        uint64_t bits;
        map_outcome outcome = map_element(&work, element_load(work.input[0].type, a, i),
                                          element_load(work.input[1].type, b, i), &bits, &changed);
        element_store(work.mapped.type, bits, out, i);
        if (zeroed)
            element_store(work.mapped.type, outcome == MAP_MISSING ? 0 : bits, zeroed, i);
        missing += outcome == MAP_MISSING;
        misfits += outcome == MAP_MISFIT;
        collisions += outcome == MAP_COLLISION;
    }
    warp_count(missing, &result->missing);
    warp_count(misfits, &result->misfits);
    warp_count(collisions, &result->collisions);
    warp_count(changed, &result->changed);
}

template <class Real>
void start_native(const launch *on, const kernel_args *args)
{
    constexpr int SIZE = Packet<Real>::SIZE;
    size_t count = args->count;
    native_kernel<<<blocks_for(count / SIZE + count % SIZE, THREADS), THREADS, 0, on->stream>>>(
        args->task->map, static_cast<const Real *>(args->input[0]),
        static_cast<const Real *>(args->input[1]), count, static_cast<Real *>(args->mapped));
}

} // namespace

size_t launch_map_scratch(const task *work, size_t elements)
{
    return encoding_has_missing(&work->mapped) ? elements * dtype_size(work->mapped.type) : 0;
}

cudaError_t launch_map(const launch *on, const kernel_args *args)
{
    const task *work = args->task;
    if (work->map == MAP_ADD && work->keeps && map_is_native(work))
        return launch_add_sum(on, args);
    void *zeroed = encoding_has_missing(&work->mapped) ? args->scratch : nullptr;
    if (!map_is_native(work)) {
        unsigned blocks = blocks_for(args->count, THREADS, size_t(8) * on->multiprocessors);
        general_kernel<<<blocks, THREADS, 0, on->stream>>>(
            *work, args->input[0], args->input[1], args->count, args->mapped, zeroed, args->totals);
    } else if (work->mapped.type == DTYPE_FLOAT64) {
        start_native<double>(on, args);
    } else {
        start_native<float>(on, args);
    }
    cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess || !work->keeps)
        return status;
    task plain = {};
    plain.input[0].type = work->mapped.type;
    kernel_args sum = *args;
    sum.task = &plain;
    sum.input[0] = zeroed ? zeroed : args->mapped;
    return launch_sum(on, &sum);
}
