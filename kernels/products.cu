/* Statistics and dot products.
 *
 * Private limbs for the whole range of products would leave room for too few threads. Instead a
 * thread adds batches of elements in registers (slices.cuh), within a window of exponents that
 * follows its data. A batch that fits no window goes element by element to the block's digits in
 * shared memory (digits.cuh). */
#include "kernels/digits.cuh"
#include "kernels/slices.cuh"

namespace
{

constexpr int THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 3;

struct BlockSums {
    totals total;
    Digits<-1074, 1024> sum_digits;
    Digits<-2148, 2048> product_digits;
};

/* Takes one element of `stats`, or with PAIRED one pair of `dot`. The magnitudes have at most BITS
 * bits. The same values as doubles serve where one is not finite. */
template <bool PAIRED, int BITS>
__device__ __forceinline__ void add_digits(double x_real, double y_real, term x, term y,
                                           BlockSums *block)
{
    if (!both_finite(x_real, y_real)) {
        if (!PAIRED)
            block->sum_digits.count(x_real);
        block->product_digits.count(x_real * y_real);
        return;
    }
    if (!PAIRED)
        block->sum_digits.add<BITS>(x.magnitude, x.exponent, x.negative);
    uint128 product = BITS <= 32 ? uint128(uint64_t(uint32_t(x.magnitude)) * uint32_t(y.magnitude))
                                 : uint128(x.magnitude) * y.magnitude;
    block->product_digits.add<2 * BITS>(product, x.exponent + y.exponent, x.negative != y.negative);
}

__device__ __forceinline__ term term_of_native(double value)
{
    return term_of_real(value);
}

__device__ __forceinline__ term term_of_native(float value)
{
    uint32_t bits = bits_of_float(value), biased = bits >> 23 & 0xff;
    return {(bits & 0x7fffff) | (biased ? 0x800000 : 0), int(max(biased, 1u)) - 150, int(bits) < 0,
            TERM_FINITE};
}

/* A loader gives a thread its batch, with zeros for missing elements. Indices are within
 * MAX_LAUNCH_ELEMENTS. This one reads whole rounds of plain float32 or float64. */
template <class T>
struct Native {
    using Real = T;
    static constexpr int SIZE = Packet<T>::SIZE, BATCH = 4 * SIZE;
    static constexpr bool PLAIN = true;

    static __device__ __forceinline__ unsigned index(unsigned first, int i)
    {
        return first + (i / SIZE * THREADS + threadIdx.x) * SIZE + i % SIZE;
    }

    static __device__ __forceinline__ bool load(const encoding &, bool, const void *data,
                                                unsigned first, unsigned, Real *values, unsigned &)
    {
#pragma unroll
        for (int i = 0; i < BATCH; i += SIZE) {
            Packet<T> packet = load_packet(static_cast<const T *>(data), index(first, i) / SIZE);
#pragma unroll
            for (int j = 0; j < SIZE; j++)
                values[i + j] = packet.item[j];
        }
        return true;
    }

    /* Reads the batch again, so that the caller's stays in registers. */
    template <bool PAIRED>
    static __device__ __noinline__ void take_as_digits(const task *, const void *a, const void *b,
                                                       unsigned first, unsigned, BlockSums *block)
    {
#pragma unroll 1
        for (int i = 0; i < BATCH; i += SIZE) {
            Packet<T> x = load_packet(static_cast<const T *>(a), index(first, i) / SIZE);
            Packet<T> y =
                PAIRED ? load_packet(static_cast<const T *>(b), index(first, i) / SIZE) : x;
#pragma unroll
            for (int j = 0; j < SIZE; j++)
                add_digits<PAIRED, sizeof(T) == 8 ? 53 : 24>(x.item[j], y.item[j],
                                                             term_of_native(x.item[j]),
                                                             term_of_native(y.item[j]), block);
        }
    }
};

/* Reads anything. Sets a bit of `absent` for each element that is missing or past the end, and
 * returns false if a double cannot hold one of the others. */
struct Decoded {
    using Real = double;
    static constexpr int BATCH = 8;
    static constexpr bool PLAIN = false;

    static __device__ __forceinline__ unsigned index(unsigned first, int i)
    {
        return first + i * THREADS + threadIdx.x;
    }

    static __device__ __forceinline__ bool load(const encoding &stored, bool unpack,
                                                const void *data, unsigned first, unsigned end,
                                                Real *values, unsigned &absent)
    {
        uint64_t bits[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            bits[i] = element_load(stored.type, data, min(index(first, i), end - 1));
        bool held = true;
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            double value = element_real(stored.type, bits[i]);
            if (index(first, i) >= end || element_is_missing(&stored, bits[i]))
                absent |= 1u << i;
            else if (dtype_is_64_bit_integer(stored.type) && fabs(value) >= 0x1p53)
                held = false;
            values[i] = unpack ? encoding_unpack(&stored, value) : value;
        }
        return held;
    }

    template <bool PAIRED>
    static __device__ __noinline__ void take_as_digits(const task *work, const void *a,
                                                       const void *b, unsigned first, unsigned end,
                                                       BlockSums *block)
    {
        const encoding *one = &work->input[0], *other = &work->input[PAIRED];
#pragma unroll 1
        for (int i = 0; i < BATCH && index(first, i) < end; i++) {
            uint64_t x = element_load(one->type, a, index(first, i));
            uint64_t y = PAIRED ? element_load(other->type, b, index(first, i)) : x;
            if (element_is_missing(one, x) || element_is_missing(other, y))
                continue;
            double x_real = element_real(one->type, x), y_real = element_real(other->type, y);
            if (PAIRED) {
                add_digits<true, 64>(encoding_unpack(one, x_real), encoding_unpack(other, y_real),
                                     term_of_factor(one, x), term_of_factor(other, y), block);
                continue;
            }
            term stored = term_of_element(one->type, x);
            add_digits<false, 64>(x_real, x_real, stored, stored, block);
            if (dtype_is_64_bit_integer(one->type))
                totals_take_key(&block->total, element_key(one->type, x));
        }
    }
};

/* Products within 2^81 of the top. A product of float32 is a double; one of float64 is a double
 * and its rounding error. */
template <class Real>
struct ProductSlices : Slices<sizeof(Real) == 8 ? 4 : 3> {
    __device__ __forceinline__ void add_product(double x, double y)
    {
        double product = x * y;
        this->template add<0, 2>(product);
        if constexpr (sizeof(Real) == 8)
            this->template add<1, 3>(__fma_rn(x, y, -product));
    }
};

/* What a thread keeps for `dot`. The limits on the top keep every level a normal double. */
template <class Real>
struct Dot {
    static constexpr bool TWO_INPUTS = true;
    static constexpr int DEPTH = 81, LOWEST_TOP = -800, HIGHEST_TOP = 1000;
    using Measured = double;
    ProductSlices<Real> products;

    static __device__ __forceinline__ void measure(Real x, Real y, Spread<double> &spread)
    {
        spread.take(double(x) * double(y), x == 0 || y == 0);
    }

    __device__ __forceinline__ void take_extreme(Real, bool)
    {
    }

    template <int BATCH>
    __device__ __forceinline__ void add(int top, const Real *x, const Real *y, unsigned)
    {
        products.begin_batch(top);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            products.add_product(x[i], y[i]);
        products.end_batch(top);
    }

    __device__ __forceinline__ void flush(int top, totals *block)
    {
        products.flush(top, &block->products);
    }

    __device__ __forceinline__ void flush_warp(int top, dtype, totals *block)
    {
        products.flush_warp(top, &block->products);
    }
};

/* What a thread keeps for `stats`. Values within 2^40 of the top have squares within 2^80. */
template <class Real>
struct Stats {
    static constexpr bool TWO_INPUTS = false;
    static constexpr int DEPTH = 40, LOWEST_TOP = -400, HIGHEST_TOP = 500;
    using Measured = Real;
    Slices<2> sum;
    ProductSlices<Real> squares;
    Real smallest = INFINITY, largest = -INFINITY;

    static __device__ __forceinline__ void measure(Real x, Real, Spread<Real> &spread)
    {
        spread.take(x, x == 0);
    }

    /* The device's minimum and maximum pass over NaN, and put -0.0 below 0.0. */
    __device__ __forceinline__ void take_extreme(Real x, bool present)
    {
        if (present) {
            smallest = fmin(smallest, x);
            largest = fmax(largest, x);
        }
    }

    template <int BATCH>
    __device__ __forceinline__ void add(int top, const Real *x, const Real *, unsigned absent)
    {
        /* Comparing doubles is much quicker than taking their minimum, which is seldom needed. */
        bool may_be_extreme = sizeof(Real) == sizeof(float);
        sum.begin_batch(top);
        squares.begin_batch(2 * top);
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            sum.template add<0, 1>(x[i]);
            squares.add_product(x[i], x[i]);
            may_be_extreme |= x[i] <= smallest || x[i] >= largest;
        }
        if (may_be_extreme) {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                take_extreme(x[i], !(absent >> i & 1));
        }
        sum.end_batch(top);
        squares.end_batch(2 * top);
    }

    __device__ __forceinline__ void flush(int top, totals *block)
    {
        sum.flush(top, &block->sum);
        squares.flush(2 * top, &block->products);
    }

    __device__ __forceinline__ void flush_warp(int top, dtype type, totals *block)
    {
        sum.flush_warp(top, &block->sum);
        squares.flush_warp(2 * top, &block->products);
        auto key = [type](double value) {
            return dtype_is_64_bit_integer(type) ? element_key(type, element_of_real(type, value))
                                                 : key_of_real(value);
        };
        bool any = smallest <= largest;
        uint64_t highest = warp_max(any ? key(largest) : 0);
        uint64_t lowest = warp_max(any ? ~key(smallest) : 0);
        if (leads_warp()) {
            shared_raise(&block->highest, highest);
            shared_raise(&block->lowest, lowest);
        }
    }
};

/* For all threads of the block together. */
__device__ __forceinline__ void flush_digits(bool used, BlockSums *block)
{
    if (__syncthreads_or(used)) {
        block->sum_digits.flush(&block->total.sum);
        block->product_digits.flush(&block->total.products);
        __syncthreads();
    }
}

template <class State, class Loader>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    products_kernel(const __grid_constant__ task work, const void *a, const void *b, unsigned begin,
                    unsigned end, totals *result)
{
    constexpr int BATCH = Loader::BATCH, ROUND = THREADS * BATCH;
    using Counters = decltype(BlockSums::sum_digits);
    static_assert(THREADS / Counters::COLUMNS * BATCH * Slices<1>::MAX_BATCHES <=
                  Counters::CAPACITY);
    __shared__ BlockSums sums;
    totals &block = sums.total;
    int64_t *words = reinterpret_cast<int64_t *>(&block);
    for (unsigned i = threadIdx.x; i < sizeof block / sizeof *words; i += THREADS)
        words[i] = 0;
    sums.sum_digits.clear();
    sums.product_digits.clear();
    __syncthreads();

    State state;
    int top = State::LOWEST_TOP, batches = 0;
    unsigned missing = 0;
    bool used_digits = false;
    for (unsigned first = begin + blockIdx.x * ROUND; first < end; first += gridDim.x * ROUND) {
        typename Loader::Real x[BATCH], y[BATCH] = {};
        unsigned absent = 0;
        bool held = Loader::load(work.input[0], State::TWO_INPUTS, a, first, end, x, absent);
        if (State::TWO_INPUTS)
            held &= Loader::load(work.input[1], true, b, first, end, y, absent);
        Spread<typename State::Measured> spread;
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (absent >> i & 1) {
                x[i] = y[i] = 0;
                missing += Loader::index(first, i) < end;
            }
            State::measure(x[i], y[i], spread);
        }
        const bool loaded = held;

        auto fits = [&](int at) {
            return spread.above() <= at && spread.least() >= at - State::DEPTH;
        };
        if (!fits(top)) {
            /* Some headroom, in steps of 4 so that neighbours mostly agree. */
            int wanted = min(max((spread.above() + 6) & ~3, State::LOWEST_TOP), State::HIGHEST_TOP);
            if (fits(wanted)) {
                state.flush(top, &block);
                top = wanted;
            } else {
                held = false;
            }
        }
        if (held) {
            state.template add<BATCH>(top, x, y, absent);
        } else {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                state.take_extreme(x[i], loaded && !(absent >> i & 1));
            Loader::template take_as_digits<State::TWO_INPUTS>(&work, a, b, first, end, &sums);
            used_digits = true;
        }
        if (++batches == Slices<1>::MAX_BATCHES) {
            state.flush_warp(top, work.input[0].type, &block);
            flush_digits(used_digits, &sums);
            batches = 0;
            used_digits = false;
        }
    }
    state.flush_warp(top, work.input[0].type, &block);
    flush_digits(used_digits, &sums);
    warp_count(missing, &block.missing);

    __syncthreads();
    for (unsigned i = threadIdx.x; i < TOTALS_SUMMED_WORDS; i += THREADS)
        shared_add(reinterpret_cast<int64_t *>(result) + i, words[i]);
    if (threadIdx.x == 0) {
        shared_raise(&result->highest, block.highest);
        shared_raise(&result->lowest, block.lowest);
    }
}

/* Takes the elements from `begin` on, as far as the loader can, and returns where it stopped. */
template <template <class> class State, class Loader>
size_t start_part(const launch *on, const kernel_args *args, size_t begin)
{
    constexpr size_t ROUND = THREADS * Loader::BATCH;
    size_t end = Loader::PLAIN ? args->count / ROUND * ROUND : args->count;
    if (end > begin) {
        unsigned blocks =
            blocks_for(end - begin, ROUND, size_t(BLOCKS_PER_MULTIPROCESSOR) * on->multiprocessors);
        products_kernel<State<typename Loader::Real>, Loader><<<blocks, THREADS, 0, on->stream>>>(
            *args->task, args->input[0], args->input[1], begin, end, args->totals);
    }
    return end;
}

template <template <class> class State>
cudaError_t start(const launch *on, const kernel_args *args)
{
    const task *work = args->task;
    const encoding *first = &work->input[0], *last = &work->input[work->inputs - 1];
    bool plain = encoding_is_plain(first) && encoding_is_plain(last) && first->type == last->type;
    size_t done = 0;
    if (plain && first->type == DTYPE_FLOAT64)
        done = start_part<State, Native<double>>(on, args, 0);
    else if (plain && first->type == DTYPE_FLOAT32)
        done = start_part<State, Native<float>>(on, args, 0);
    start_part<State, Decoded>(on, args, done);
    return cudaGetLastError();
}

} // namespace

cudaError_t launch_stats(const launch *on, const kernel_args *args)
{
    return start<Stats>(on, args);
}

cudaError_t launch_dot(const launch *on, const kernel_args *args)
{
    return start<Dot>(on, args);
}
