/* A block's exact sum in shared memory, for terms of any exponent.
 *
 * Only 32-bit atomic additions are quick there, so a term is cut into 16-bit digits, each of which
 * is added to a 32-bit counter. A digit has COLUMNS counters and a thread keeps to one column, so
 * that at most two lanes of a warp meet in a bank, whatever the data. */
#pragma once

#include "kernels/device.cuh"

/* For terms from 2^LOWEST to below 2^HIGHEST. All threads of the block call clear() and flush()
 * together, with a barrier before and after. */
template <int LOWEST, int HIGHEST>
class Digits
{
  public:
    static constexpr int COLUMNS = 16;

    /* The terms that one column can take: each adds less than 2^16 to a signed counter. */
    static constexpr int CAPACITY = 1 << 15;

    __device__ void clear()
    {
        for (unsigned i = threadIdx.x; i < ROWS * COLUMNS; i += blockDim.x)
            counter[i] = 0;
    }

    /* The magnitude has at most BITS bits. */
    template <int BITS>
    __device__ __forceinline__ void add(uint128 magnitude, int exponent, bool negative)
    {
        unsigned position = unsigned(exponent - LOWEST), shift = position % 16;
        int *first = mine(EXACT_FIRST_DIGIT + position / 16), sign = negative ? -1 : 1;
        uint32_t below = 0;
#pragma unroll
        for (int i = 0; 16 * i < BITS + 15; i += 2) {
            uint32_t word = 16 * i < BITS ? uint32_t(magnitude >> 16 * i % 128) : 0;
            uint32_t moved = __funnelshift_l(below, word, shift);
            below = word;
            atomicAdd(first + i * COLUMNS, sign * int(moved & 0xffff));
            if (16 * (i + 1) < BITS + 15)
                atomicAdd(first + (i + 1) * COLUMNS, sign * int(moved >> 16));
        }
    }

    /* For a term that is not finite. */
    __device__ __forceinline__ void count(double value)
    {
        atomicAdd(mine(value != value ? EXACT_NANS
                       : value > 0    ? EXACT_POSITIVE_INFS
                                      : EXACT_NEGATIVE_INFS),
                  1);
    }

    __device__ __noinline__ void flush(exact *sum)
    {
        for (unsigned row = threadIdx.x; row < ROWS; row += blockDim.x) {
            int64_t total = 0;
            for (unsigned i = 0; i < COLUMNS; i++) {
                int *one = counter + row * COLUMNS + (i + row / 2) % COLUMNS;
                total += *one;
                *one = 0;
            }
            if (row < EXACT_FIRST_DIGIT)
                shared_add(&sum->word[row], total);
            else
                exact_add(sum, term_of_integer(total, LOWEST + 16 * int(row - EXACT_FIRST_DIGIT)));
        }
    }

  private:
    /* The first rows count what is not finite, as the first words of an exact sum do. */
    static constexpr int ROWS = EXACT_FIRST_DIGIT + (HIGHEST - LOWEST) / 16 + 4;
    int counter[ROWS * COLUMNS];

    __device__ __forceinline__ int *mine(unsigned row)
    {
        return counter + row * COLUMNS + threadIdx.x % COLUMNS;
    }
};
