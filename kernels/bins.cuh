/* A thread's private exact accumulator, for each kind of element.
 *
 * The floating-point kinds live in shared memory as [bin][thread], which has no bank conflicts
 * whatever the exponents are, so the speed does not depend on the data. After CAPACITY additions
 * relieve() must run. All threads of a block call relieve() and flush() together. */
#pragma once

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

/* float64: a value lands in two adjacent limbs of 51 bits. It is cut in floating point, since the
 * integer units are what limits the speed. */
class DoubleBins
{
  public:
    /* An addition brings a limb at most 2^52, and 2^11 of those would overflow it. */
    static constexpr int ROWS = 42, CAPACITY = 2040;

    __device__ explicit DoubleBins(int64_t *shared) : rows(shared), mine(shared + threadIdx.x)
    {
        for (unsigned row = 0; row < ROWS; row++)
            mine[row * blockDim.x] = 0;
    }

    __device__ __forceinline__ void add(uint64_t bits)
    {
        unsigned biased = unsigned(bits >> 52) & 0x7ff;
        const double value = double_of_bits(bits);
        /* This stays finite unless a value is not. What such a value also adds to the limbs does no
         * harm, since the sum is then not finite either. */
        shrunk = __fma_rn(value, 0x1p-100, shrunk);
        /* The value's last bit is 2^(max(biased, 1) - 1075), so its row is (max(biased, 1) - 1)
         * / 51. This factor is just under 1 / 51, which gives that for every exponent. */
        unsigned row = biased * 20555 >> 20;
        /* Scaled to the upper limb's unit, it is below 2^52 and a multiple of 2^-51. Adding 1.5 *
         * 2^53 rounds that to a multiple of 2, and adding 3 to the rest is exact. Neither sum
         * leaves its binade, so the changes in their bits are the numbers of units. */
        const double upper_start = 0x1.8p53, lower_start = 3;
        double scale = __hiloint2double((2046 - BITS * row) << 20, 0);
        double upper = __fma_rn(value, scale, upper_start);
        double lower = __fma_rn(value, scale, upper_start - upper) + lower_start;
        uint64_t *limb = reinterpret_cast<uint64_t *>(mine + row * blockDim.x);
        uint64_t low = limb[0], high = limb[blockDim.x];
        limb[0] = low + (bits_of_double(lower) - bits_of_double(lower_start));
        limb[blockDim.x] = high + 2 * (bits_of_double(upper) - bits_of_double(upper_start));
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
        if (!isfinite(shrunk))
            exact_add(sum, term_of_real(shrunk));
        reduce_rows<ROWS, BITS, -1074>(rows, sum);
    }

  private:
    static constexpr int BITS = 51;
    static constexpr int64_t MASK = (int64_t(1) << BITS) - 1;
    int64_t *rows, *mine;
    double shrunk = 0;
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
