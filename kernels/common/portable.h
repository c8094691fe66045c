/* The headers in this folder hold the arithmetic that both back ends need. They compile as C for
 * the host and as CUDA C++ for the device, so tests without a GPU cover them. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The first is always inlined, so that a constant type or operation folds the switches inside away.
 * The second is for what is large and seldom called. */
#ifdef __CUDACC__
#define PORTABLE static __host__ __device__ __forceinline__
#define OUT_OF_LINE static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define PORTABLE static inline __attribute__((always_inline, unused))
#define OUT_OF_LINE static __attribute__((noinline, unused))
#endif

typedef __int128 int128;
typedef unsigned __int128 uint128;

#define SIGN_BIT (UINT64_C(1) << 63)

PORTABLE uint64_t bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE double double_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PORTABLE uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Device threads share their accumulators; a host thread owns its own. */
PORTABLE void shared_add(int64_t *target, int64_t amount)
{
#ifdef __CUDA_ARCH__
    if (amount != 0)
        atomicAdd((unsigned long long *)target, (unsigned long long)amount);
#else
    *target += amount;
#endif
}

PORTABLE void shared_raise(uint64_t *target, uint64_t value)
{
#ifdef __CUDA_ARCH__
    atomicMax((unsigned long long *)target, (unsigned long long)value);
#else
    *target = value > *target ? value : *target;
#endif
}
