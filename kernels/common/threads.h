/* Decoding and encoding are the work of one block of GPU threads at a time, written as a series of
 * phases. In a phase every thread runs the same statement, and the next phase starts when all have
 * finished. As C for the host, a phase is a loop over the threads, so tests without a GPU run the
 * same code.
 *
 * Code outside the phases is run by every thread alike. It must not write to shared memory, and
 * what it reads there must not be written by the very next phase. Within a phase, no thread may
 * touch what another writes, except through the atomic functions here. */
#pragma once

#include "kernels/common/portable.h"

enum { BLOCK_THREADS = 256 };

#ifdef __CUDACC__

#define ON_BLOCK static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")

/* A phase. It must not be left by `break` or `return`. */
#define EACH_THREAD(t) for (uint32_t t = threadIdx.x, once = 1; once; once = 0, __syncthreads())

/* A phase in which threads may set `flag`. After it, it is set for all if it was for any. */
#define EACH_THREAD_SETTING(t, flag)                                                               \
    for (uint32_t t = threadIdx.x, once = 1; once; once = 0, (flag) = __syncthreads_or(flag))

/* Work that counts as the start of the next phase, so that no thread waits after it. */
#define EACH_THREAD_ALONE(t) for (uint32_t t = threadIdx.x, once = 1; once; once = 0)

/* A thread's variable that lasts from phase to phase is `name[OWN(t)]` of `name[OWNERS]`. */
enum { OWNERS = 1 };
#define OWN(t) (0 * (t))

ON_BLOCK uint32_t atomic_add(uint32_t *target, uint32_t amount)
{
    return atomicAdd(target, amount);
}

ON_BLOCK void atomic_lower(uint32_t *target, uint32_t value)
{
    atomicMin(target, value);
}

ON_BLOCK void atomic_raise(uint32_t *target, uint32_t value)
{
    atomicMax(target, value);
}

ON_BLOCK void atomic_or(uint32_t *target, uint32_t bits)
{
    atomicOr(target, bits);
}

/* Lets the compiler use the loads and stores for it. */
ON_BLOCK void in_device_memory(const void *data)
{
    __builtin_assume(__isGlobal(data));
}

/* For memory that nothing writes while the kernel runs. */
ON_BLOCK uint32_t load_constant(const uint32_t *word)
{
    return __ldg(word);
}

/* The 32 bits of `high`:`low` from bit `shift % 32` on. */
ON_BLOCK uint32_t bits_from(uint32_t low, uint32_t high, uint32_t shift)
{
    return __funnelshift_r(low, high, shift);
}

ON_BLOCK uint32_t bits_reversed(uint32_t bits)
{
    return __brev(bits);
}

ON_BLOCK uint32_t bits_counted(uint32_t bits)
{
    return __popc(bits);
}

/* The places of the lowest and the highest bit that is set. There must be one. */
ON_BLOCK uint32_t lowest_bit(uint32_t bits)
{
    return __ffs(bits) - 1;
}

ON_BLOCK uint32_t highest_bit(uint32_t bits)
{
    return 31 - __clz(bits);
}

/* The sum of the products of the two words' bytes. */
ON_BLOCK uint32_t dot_of_bytes(uint32_t a, uint32_t b)
{
    return __dp4a(a, b, 0u);
}

#else

#define ON_BLOCK static inline __attribute__((unused))
#define UNROLLED

/* Tests vary the order of the threads by this, which must not change a result. */
static _Thread_local __attribute__((unused)) uint8_t thread_order;

/* NOLINTBEGIN(bugprone-macro-parentheses): `t` is a name. */
#define EACH_THREAD(t)                                                                             \
    for (uint32_t turn = 0, t = thread_order; turn < BLOCK_THREADS; t = ++turn ^ thread_order)
/* NOLINTEND(bugprone-macro-parentheses) */
#define EACH_THREAD_SETTING(t, flag) EACH_THREAD (t)
#define EACH_THREAD_ALONE(t) EACH_THREAD (t)

enum { OWNERS = BLOCK_THREADS };
#define OWN(t) (t)

ON_BLOCK uint32_t atomic_add(uint32_t *target, uint32_t amount)
{
    return (*target += amount) - amount;
}

ON_BLOCK void atomic_lower(uint32_t *target, uint32_t value)
{
    *target = value < *target ? value : *target;
}

ON_BLOCK void atomic_raise(uint32_t *target, uint32_t value)
{
    *target = value > *target ? value : *target;
}

ON_BLOCK void atomic_or(uint32_t *target, uint32_t bits)
{
    *target |= bits;
}

ON_BLOCK void in_device_memory(const void *data)
{
    (void)data;
}

ON_BLOCK uint32_t load_constant(const uint32_t *word)
{
    return *word;
}

ON_BLOCK uint32_t bits_from(uint32_t low, uint32_t high, uint32_t shift)
{
    return (uint32_t)(((uint64_t)high << 32 | low) >> shift % 32);
}

ON_BLOCK uint32_t bits_reversed(uint32_t bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    return __builtin_bswap32((bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f));
}

ON_BLOCK uint32_t bits_counted(uint32_t bits)
{
    return __builtin_popcount(bits);
}

ON_BLOCK uint32_t lowest_bit(uint32_t bits)
{
    return __builtin_ctz(bits);
}

ON_BLOCK uint32_t highest_bit(uint32_t bits)
{
    return 31 - __builtin_clz(bits);
}

ON_BLOCK uint32_t dot_of_bytes(uint32_t a, uint32_t b)
{
    uint32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xff) * (b >> shift & 0xff);
    return sum;
}

#endif

/* Within a phase: the thread's share of the indices below `count`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name. */
#define SHARE_OF(t, i, count) for (uint32_t i = (t); i < (count); i += BLOCK_THREADS)

ON_BLOCK uint32_t lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* `count` is below 32. */
ON_BLOCK uint32_t low_bits(uint32_t bits, uint32_t count)
{
    return bits & ~(UINT32_MAX << count);
}

enum { SCAN_GROUP = 16 };

struct scan_memory {
    uint32_t term[BLOCK_THREADS], group[BLOCK_THREADS / SCAN_GROUP];
};

/* After a phase in which each thread has set its term: gives each the sum of the terms before its
 * own, and returns the sum of all. */
ON_BLOCK uint32_t scan_terms(struct scan_memory *memory, uint32_t before[OWNERS])
{
    uint32_t total = 0;
    EACH_THREAD (t) {
        const uint32_t *group = memory->term + t / SCAN_GROUP * SCAN_GROUP;
        uint32_t sum = 0;
        UNROLLED
        for (uint32_t i = 0; i < SCAN_GROUP - 1; i++)
            sum += i < t % SCAN_GROUP ? group[i] : 0;
        before[OWN(t)] = sum;
        if (t % SCAN_GROUP == SCAN_GROUP - 1)
            memory->group[t / SCAN_GROUP] = sum + memory->term[t];
    }
    EACH_THREAD (t) {
        total = 0;
        UNROLLED
        for (uint32_t i = 0; i < BLOCK_THREADS / SCAN_GROUP; i++) {
            before[OWN(t)] += i < t / SCAN_GROUP ? memory->group[i] : 0;
            total += memory->group[i];
        }
    }
    return total;
}

/* What one load or store of 8 or 16 bytes moves. */
struct __attribute__((aligned(8), may_alias)) two_words {
    uint32_t word[2];
};

struct __attribute__((aligned(16), may_alias)) four_words {
    uint32_t word[4];
};
