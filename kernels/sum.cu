/* The exact sum, alone and fused with an addition. */
#include "kernels/bins.cuh"

namespace
{

/* A source hands the kernel its elements: fetch() only starts loads, and consume() uses them one
 * round later, so that memory stays busy while a thread adds. DEPTH packets make a round. */
template <class Bits, bool MASKED>
struct Stored {
    static constexpr int DEPTH = sizeof(Bits) < 4 || MASKED ? 2 : 8;
    static constexpr int SIZE = Packet<Bits>::SIZE;
    using Fetched = Packet<Bits>;

    const Bits *data;
    encoding stored;

    __device__ __forceinline__ Fetched fetch(size_t packet) const
    {
        return load_packet(data, packet);
    }

    template <class Bins>
    __device__ __forceinline__ void take(Bits bits, Bins &bins, unsigned &missing) const
    {
        bool gone = MASKED && element_is_missing(&stored, bits);
        missing += gone;
        bins.add(gone ? 0 : bits);
    }

    template <class Bins>
    __device__ __forceinline__ void consume(const Fetched &fetched, size_t, Bins &bins,
                                            unsigned &missing) const
    {
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            take(fetched.item[i], bins, missing);
    }

    template <class Bins>
    __device__ void consume_one(size_t index, Bins &bins, unsigned &missing) const
    {
        take(data[index], bins, missing);
    }
};

template <class Real>
struct Added {
    static constexpr int DEPTH = 4;
    static constexpr int SIZE = Packet<Real>::SIZE;
    struct Fetched {
        Packet<Real> a, b;
    };

    const Real *a, *b;
    Real *out;

    __device__ __forceinline__ Fetched fetch(size_t packet) const
    {
        return {load_packet(a, packet), load_packet(b, packet)};
    }

    template <class Bins>
    static __device__ __forceinline__ Real take(Real x, Real y, Bins &bins)
    {
        Real sum = canonical(x + y);
        bins.add(sizeof(Real) == 8 ? bits_of_double(sum) : bits_of_float(sum));
        return sum;
    }

    template <class Bins>
    __device__ __forceinline__ void consume(const Fetched &fetched, size_t packet, Bins &bins,
                                            unsigned &) const
    {
        Packet<Real> sums;
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            sums.item[i] = take(fetched.a.item[i], fetched.b.item[i], bins);
        if (out)
            store_packet(sums, out, packet);
    }

    template <class Bins>
    __device__ void consume_one(size_t index, Bins &bins, unsigned &) const
    {
        Real sum = take(a[index], b[index], bins);
        if (out)
            out[index] = sum;
    }
};

template <class Bins, class Source>
__global__ void __launch_bounds__(MAX_SUM_THREADS, 1)
    sum_kernel(const __grid_constant__ Source source, size_t count, totals *result)
{
    extern __shared__ int64_t shared[];
    constexpr int DEPTH = Source::DEPTH, PER_ROUND = DEPTH * Source::SIZE;
    const size_t round_packets = size_t(blockDim.x) * DEPTH;
    const size_t rounds = count / Source::SIZE / round_packets;
    typename Source::Fetched current[DEPTH], next[DEPTH];
    auto packet = [&](size_t round, int i) {
        return round * round_packets + i * blockDim.x + threadIdx.x;
    };
    auto fetch = [&](size_t round) {
        if (round < rounds) {
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                next[i] = source.fetch(packet(round, i));
        }
    };

    fetch(blockIdx.x);
    Bins bins(shared);
    unsigned missing = 0;
    int added = 0;
    for (size_t round = blockIdx.x; round < rounds; round += gridDim.x) {
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            current[i] = next[i];
        fetch(round + gridDim.x);
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            source.consume(current[i], packet(round, i), bins, missing);
        added += PER_ROUND;
        if (added + PER_ROUND > Bins::CAPACITY) {
            bins.relieve(&result->sum);
            added = 0;
        }
    }
    /* Less than one round is left, and the bins have room for it. */
    size_t done = rounds * round_packets * Source::SIZE;
    for (size_t i = done + grid_thread(); i < count; i += grid_threads())
        source.consume_one(i, bins, missing);
    bins.flush(&result->sum);
    warp_count(missing, &result->missing);
}

/* One block per multiprocessor, as large as the card's shared memory allows. */
template <class Bins, class Source>
cudaError_t start(const launch *on, const Source &source, size_t count, totals *result)
{
    constexpr int THREAD_BYTES = Bins::ROWS * sizeof(int64_t);
    int threads = min(MAX_SUM_THREADS, on->shared_bytes / THREAD_BYTES / WARP * WARP);
    auto kernel = sum_kernel<Bins, Source>;
    cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                              threads * THREAD_BYTES);
    if (status != cudaSuccess)
        return status;
    unsigned blocks =
        blocks_for(count, size_t(threads) * Source::DEPTH * Source::SIZE, on->multiprocessors);
    kernel<<<blocks, threads, threads * THREAD_BYTES, on->stream>>>(source, count, result);
    return cudaGetLastError();
}

/* Only float32 and float64 gain from a kernel without the test for missing values. */
template <class Bins, class Bits, bool MASKED = true>
cudaError_t start_stored(const launch *on, const kernel_args *args)
{
    Stored<Bits, MASKED> source{static_cast<const Bits *>(args->input[0]), args->task->input[0]};
    return start<Bins>(on, source, args->count, args->totals);
}

template <class Bins, class Real>
cudaError_t start_added(const launch *on, const kernel_args *args)
{
    const program_args *program = args->program;
    Added<Real> source{static_cast<const Real *>(program->loaded[0].data),
                       static_cast<const Real *>(program->loaded[1].data),
                       args->inputs_are_wanted ? static_cast<Real *>(program->stored[STORE_FIRST])
                                               : nullptr};
    return start<Bins>(on, source, args->count, args->totals);
}

} // namespace

cudaError_t launch_sum(const launch *on, const kernel_args *args)
{
    const encoding *stored = &args->task->input[0];
    static constexpr decltype(&launch_sum) masked[DTYPE_COUNT] = {
        start_stored<IntegerBins<DTYPE_INT8>, uint8_t>,
        start_stored<IntegerBins<DTYPE_INT16>, uint16_t>,
        start_stored<IntegerBins<DTYPE_INT32>, uint32_t>,
        start_stored<IntegerBins<DTYPE_INT64>, uint64_t>,
        start_stored<IntegerBins<DTYPE_UINT8>, uint8_t>,
        start_stored<IntegerBins<DTYPE_UINT16>, uint16_t>,
        start_stored<IntegerBins<DTYPE_UINT32>, uint32_t>,
        start_stored<IntegerBins<DTYPE_UINT64>, uint64_t>,
        start_stored<FloatBins<DTYPE_FLOAT16>, uint16_t>,
        start_stored<FloatBins<DTYPE_FLOAT32>, uint32_t>,
        start_stored<DoubleBins, uint64_t>,
    };
    auto chosen = masked[stored->type];
    if (!encoding_has_missing(stored) && stored->type == DTYPE_FLOAT32)
        chosen = start_stored<FloatBins<DTYPE_FLOAT32>, uint32_t, false>;
    if (!encoding_has_missing(stored) && stored->type == DTYPE_FLOAT64)
        chosen = start_stored<DoubleBins, uint64_t, false>;
    return chosen(on, args);
}

cudaError_t launch_add_sum(const launch *on, const kernel_args *args)
{
    return args->task->input[0].type == DTYPE_FLOAT64
               ? start_added<DoubleBins, double>(on, args)
               : start_added<FloatBins<DTYPE_FLOAT32>, float>(on, args);
}
