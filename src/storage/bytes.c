#include "src/storage/bytes.h"

#include "kernels/common/portable.h"
#include "src/core/simd.h"

#include <sys/param.h>

enum action { SHUFFLE, UNSHUFFLE, SWAP };

/* With constants for `action` and `size`, each loop becomes vector interleaves. */
PORTABLE void rearrange_as(enum action action, size_t size, const uint8_t *restrict from,
                           ptrdiff_t plane, size_t count, uint8_t *restrict to)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t element[8];
        for (size_t b = 0; b < size; b++)
            element[b] = action == SHUFFLE     ? from[i * size + b]
                         : action == UNSHUFFLE ? (from + (ptrdiff_t)b * plane)[i]
                                               : to[i * size + size - 1 - b];
        for (size_t b = 0; b < size; b++)
            to[action == SHUFFLE ? b * count + i : i * size + b] = element[b];
    }
}

PORTABLE void rearrange_sized(enum action action, size_t size, const void *from, ptrdiff_t plane,
                              size_t count, void *to)
{
    if (size == 2)
        rearrange_as(action, 2, from, plane, count, to);
    else if (size == 4)
        rearrange_as(action, 4, from, plane, count, to);
    else if (size == 8)
        rearrange_as(action, 8, from, plane, count, to);
    else
        rearrange_as(action, 1, from, plane, count, to);
}

PORTABLE void rearrange_any(enum action action, size_t size, const void *from, ptrdiff_t plane,
                            size_t count, void *to)
{
    if (action == SHUFFLE)
        rearrange_sized(SHUFFLE, size, from, plane, count, to);
    else if (action == UNSHUFFLE)
        rearrange_sized(UNSHUFFLE, size, from, plane, count, to);
    else
        rearrange_sized(SWAP, size, from, plane, count, to);
}

TARGET_AVX2 static void rearrange_avx2(enum action action, size_t size, const void *from,
                                       ptrdiff_t plane, size_t count, void *to)
{
    rearrange_any(action, size, from, plane, count, to);
}

static void rearrange(enum action action, size_t size, const void *from, ptrdiff_t plane,
                      size_t count, void *to)
{
    if (simd_level() >= SIMD_AVX2)
        rearrange_avx2(action, size, from, plane, count, to);
    else
        rearrange_any(action, size, from, plane, count, to);
}

static void rearrange_chunk(enum action action, const void *from, size_t bytes, size_t size,
                            void *to)
{
    size_t count = bytes / size, whole = count * size;
    rearrange(action, size, from, (ptrdiff_t)count, count, to);
    memcpy((char *)to + whole, (const char *)from + whole, bytes - whole);
}

void bytes_shuffle(const void *from, size_t bytes, size_t size, void *to)
{
    rearrange_chunk(SHUFFLE, from, bytes, size, to);
}

void bytes_unshuffle(const void *from, size_t bytes, size_t size, void *to)
{
    rearrange_chunk(UNSHUFFLE, from, bytes, size, to);
}

void bytes_interleave(const void *from, ptrdiff_t plane, size_t count, size_t size, void *to)
{
    rearrange(UNSHUFFLE, size, from, plane, count, to);
}

void bytes_swap(void *data, size_t bytes, size_t size)
{
    rearrange(SWAP, size, NULL, 0, bytes / size, data);
}

/* Modulo 65535, with 65535 rather than 0 for any sum that is not zero. */
static uint64_t fold(uint64_t sum)
{
    return sum == 0 ? 0 : (sum - 1) % 65535 + 1;
}

/* Over big-endian 16-bit words, the last padded with zero. Within a stretch of 256 words the sum
 * of the running sums is a weighted sum, which fits 32 bits and vectorises. */
uint32_t bytes_fletcher32(const void *data, size_t bytes)
{
    const uint8_t *at = data;
    uint64_t sum = 0, sum_of_sums = 0;
    for (size_t words = bytes / 2; words > 0;) {
        uint16_t stretch = (uint16_t)MIN(words, 256), weight = stretch;
        uint32_t plain = 0, weighted = 0;
        for (size_t i = 0; i < stretch; i++, weight--) {
            uint16_t word = (uint16_t)(at[2 * i] << 8 | at[2 * i + 1]);
            plain += word;
            weighted += (uint32_t)weight * word;
        }
        sum_of_sums = fold(sum_of_sums + stretch * sum + weighted);
        sum = fold(sum + plain);
        at += (size_t)2 * stretch;
        words -= stretch;
    }
    if (bytes % 2) {
        sum = fold(sum + ((uint64_t)*at << 8));
        sum_of_sums = fold(sum_of_sums + sum);
    }
    return (uint32_t)(sum_of_sums << 16 | sum);
}
