/* A thread's private exact accumulator, for each kind of element.
 *
 * The floating-point kinds live in shared memory as [bin][thread], which has no bank conflicts
 * whatever the exponents are, so the speed does not depend on the data. After CAPACITY additions
 * relieve() must run. All threads of a block call relieve() and flush() together. */
#ifndef CUDIST_BINS_CUH
#define CUDIST_BINS_CUH

#include "kernels/device.cuh"

constexpr int MAX_SUM_THREADS = 512;

/* The shared-memory reduction: each warp adds up whole rows of [bin][thread] and sends them to
 * the global sum. Entries are within 2^53, so 512 of them fit. */
template <int ROWS, int ROW_BITS, int LOWEST_EXPONENT>
__device__ void reduce_rows(const int64_t *rows, exact *sum)
{
    __syncthreads();
    for (unsigned row = threadIdx.x / WARP; row < ROWS; row += blockDim.x / WARP) {
        int64_t total = 0;
        for (unsigned thread = threadIdx.x % WARP; thread < blockDim.x; thread += WARP)
            total += rows[row * blockDim.x + thread];
        total = warp_sum(total);
        if (leads_warp())
            exact_add(sum, term_of_integer(total, LOWEST_EXPONENT + int(row) * ROW_BITS));
    }
    __syncthreads();
}

/* float64: a signed significand, shifted by its exponent, lands in two adjacent 52-bit limbs. */
class DoubleBins
{
  public:
    static constexpr int ROWS = 42, CAPACITY = 2040;

    __device__ explicit DoubleBins(int64_t *shared) : rows(shared), mine(shared + threadIdx.x)
    {
        for (unsigned row = 0; row < ROWS; row++)
            mine[row * blockDim.x] = 0;
    }

    __device__ __forceinline__ void add(uint64_t bits)
    {
        unsigned biased = unsigned(bits >> 52) & 0x7ff;
        /* What these also add to the limbs does no harm: the sum is no longer finite. */
        if (biased == 0x7ff)
            not_finite += double_of_bits(bits);
        /* Taking the position off the exponent field leaves the hidden bit, or none. */
        unsigned position = max(biased, 1u) - 1;
        int64_t significand = int64_t((bits & ~SIGN_BIT) - (uint64_t(position) << 52));
        if (int64_t(bits) < 0)
            significand = -significand;
        unsigned row = position * 20165 >> 20; /* position / 52, for positions below 2^11 */
        unsigned shift = position - row * BITS;
        int64_t *limb = mine + row * blockDim.x;
        int64_t low = limb[0], high = limb[blockDim.x];
        limb[0] = low + int64_t(uint64_t(significand) << shift & MASK);
        limb[blockDim.x] = high + (significand >> (BITS - shift));
    }

    __device__ void relieve(exact *)
    {
        int64_t carry = 0;
        for (unsigned row = 0; row < ROWS - 1; row++) {
            int64_t limb = mine[row * blockDim.x] + carry;
            mine[row * blockDim.x] = limb & MASK;
            carry = limb >> BITS;
        }
        mine[(ROWS - 1) * blockDim.x] += carry;
    }

    __device__ void flush(exact *sum)
    {
        relieve(sum);
        exact_add(sum, term_of_real(not_finite));
        reduce_rows<ROWS, BITS, -1074>(rows, sum);
    }

  private:
    static constexpr int BITS = 52;
    static constexpr int64_t MASK = (int64_t(1) << BITS) - 1;
    int64_t *rows, *mine;
    double not_finite = 0;
};

/* float32 and float16: a double per 16 exponents. Its values span 39 bits, so it adds without
 * rounding, and the top bin follows IEEE 754 for NaN and infinities by itself. */
template <dtype TYPE>
class FloatBins
{
  public:
    static constexpr int ROWS = 16, CAPACITY = 8192;

    __device__ explicit FloatBins(int64_t *shared) : rows(shared), mine(shared + threadIdx.x)
    {
        clear();
    }

    __device__ __forceinline__ void add(uint64_t bits)
    {
        float value = TYPE == DTYPE_FLOAT16 ? float_of_half(bits) : float_of_bits(bits);
        int64_t *bin = mine + (bits_of_float(value) >> 27 & 15) * blockDim.x;
        *bin = __double_as_longlong(__longlong_as_double(*bin) + value);
    }

    __device__ void relieve(exact *sum)
    {
        flush(sum);
        clear();
    }

    __device__ void flush(exact *sum)
    {
        for (int row = 0; row < ROWS; row++) {
            double bin = __longlong_as_double(mine[row * blockDim.x]);
            if (!isfinite(bin)) {
                exact_add(sum, term_of_real(bin));
                bin = 0;
            }
            double unit = double_of_bits(uint64_t(1023 - LOWEST_EXPONENT - 16 * row) << 52);
            mine[row * blockDim.x] = int64_t(bin * unit);
        }
        reduce_rows<ROWS, 16, LOWEST_EXPONENT>(rows, sum);
    }

  private:
    static constexpr int LOWEST_EXPONENT = -150;
    int64_t *rows, *mine;

    __device__ void clear()
    {
        for (unsigned row = 0; row < ROWS; row++)
            mine[row * blockDim.x] = 0;
    }
};

/* Integers: the lower and upper 32 bits are added apart, in registers. */
template <dtype TYPE>
class IntegerBins
{
  public:
    static constexpr int ROWS = 2, CAPACITY = 1 << 20;

    __device__ explicit IntegerBins(int64_t *shared) : rows(shared)
    {
    }

    __device__ __forceinline__ void add(uint64_t bits)
    {
        if (dtype_is_64_bit_integer(TYPE)) {
            low += uint32_t(bits);
            high += int64_t(element_integer(TYPE, bits) >> 32);
        } else {
            low += element_extended(TYPE, bits);
        }
    }

    __device__ void relieve(exact *sum)
    {
        flush(sum);
        low = high = 0;
    }

    __device__ void flush(exact *sum)
    {
        rows[threadIdx.x] = low;
        rows[blockDim.x + threadIdx.x] = high;
        reduce_rows<ROWS, 32, 0>(rows, sum);
    }

  private:
    int64_t *rows;
    int64_t low = 0, high = 0;
};

#endif
