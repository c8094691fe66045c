/* Exact sums in registers, for values whose exponents lie close together.
 *
 * A level is a double that starts at 1.5 * 2^e. Adding a value to it rounds the value to the
 * level's unit, 2^(e - 52); the part that was rounded off is recovered exactly and goes to the next
 * level. While the level stays between 2^e and 2^(e + 1), the change in its bits is the number of
 * units added.
 *
 * It may move by 2^(e - 1) either way, so 32 values of at most 2^top need e = top + 6. The unit is
 * then 2^(top - 46). What is rounded off is at most half of that, so the next level's top is 47
 * lower. Level k thus has e = top + 6 - 47k, and the unit 2^(top - 46 - 47k). */
#pragma once

#include "kernels/device.cuh"

template <int LEVELS>
class Slices
{
  public:
    /* Each batch adds at most 2^51 units, and a warp's 32 counts are added together. */
    static constexpr int MAX_BATCHES = 127;

    __device__ __forceinline__ void begin_batch(int top)
    {
#pragma unroll
        for (int k = 0; k < LEVELS; k++)
            level[k] = __hiloint2double(start_word(top, k), 0);
    }

    /* The value must fit level FIRST, and be a multiple of the unit of level LAST. */
    template <int FIRST, int LAST>
    __device__ __forceinline__ void add(double value)
    {
#pragma unroll
        for (int k = FIRST; k < LAST; k++) {
            double after = level[k] + value;
            value -= after - level[k];
            level[k] = after;
        }
        level[LAST] += value;
    }

    __device__ __forceinline__ void end_batch(int top)
    {
#pragma unroll
        for (int k = 0; k < LEVELS; k++)
            units[k] += __double_as_longlong(level[k]) - (int64_t(start_word(top, k)) << 32);
    }

    __device__ __forceinline__ void flush(int top, exact *sum)
    {
#pragma unroll
        for (int k = 0; k < LEVELS; k++) {
            deposit(units[k], top - 46 - 47 * k, sum);
            units[k] = 0;
        }
    }

    /* The same from a whole warp, with one deposit for all the lanes that share a top. */
    __device__ __forceinline__ void flush_warp(int top, exact *sum)
    {
        for (unsigned waiting = WHOLE_WARP; waiting != 0;) {
            int chosen = __shfl_sync(WHOLE_WARP, top, __ffs(waiting) - 1);
            waiting &= ~__ballot_sync(WHOLE_WARP, top == chosen);
#pragma unroll
            for (int k = 0; k < LEVELS; k++) {
                int64_t total = warp_sum(top == chosen ? units[k] : 0);
                if (leads_warp())
                    deposit(total, chosen - 46 - 47 * k, sum);
            }
        }
#pragma unroll
        for (int k = 0; k < LEVELS; k++)
            units[k] = 0;
    }

  private:
    double level[LEVELS];
    int64_t units[LEVELS] = {};

    static __device__ __forceinline__ int start_word(int top, int k)
    {
        return (1023 + top + 6 - 47 * k) << 20 | 1 << 19;
    }

    static __device__ __noinline__ void deposit(int64_t count, int exponent, exact *sum)
    {
        exact_add(sum, term_of_integer(count, exponent));
    }
};

/* The exponents that a batch covers, zeros aside. */
template <class Real>
class Spread
{
  public:
    __device__ __forceinline__ void take(Real value, bool is_zero)
    {
        unsigned word = sizeof(Real) == 8 ? __double2hiint(value) : __float_as_int(value);
        word &= 0x7fffffff;
        largest = max(largest, word);
        smallest = min(smallest, is_zero ? UINT32_MAX : word);
    }

    /* Every value is below 2^above(), and every one that is not zero is at least 2^least().
     * Values that are not finite, and subnormal doubles, lie outside every window. */
    __device__ __forceinline__ int above() const
    {
        int biased = int(largest >> SHIFT);
        return biased == 2 * BIAS + 1 ? FAR : biased - BIAS + 1;
    }

    __device__ __forceinline__ int least() const
    {
        int biased = int(smallest >> SHIFT);
        return smallest == UINT32_MAX ? FAR : biased == 0 ? -FAR : biased - BIAS;
    }

  private:
    static constexpr int SHIFT = sizeof(Real) == 8 ? 20 : 23;
    static constexpr int BIAS = sizeof(Real) == 8 ? 1023 : 127, FAR = 4096;
    unsigned largest = 0, smallest = UINT32_MAX;
};
