#include "src/codec/bytes.h"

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
    const size_t count = bytes / size;
    if (size == 1 || size == 2 || size == 4 || size == 8) {
        rearrange_chunk(SHUFFLE, from, bytes, size, to);
        return;
    }
    for (size_t i = 0; i < bytes; i++)
        ((char *)to)[i < count * size ? i % size * count + i / size : i] = ((const char *)from)[i];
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

PORTABLE void swap_bits(uint64_t *low, uint64_t *high, int distance, uint64_t mask)
{
    const uint64_t different = (*low >> distance ^ *high) & mask;
    *low ^= different << distance;
    *high ^= different;
}

/* Takes a byte from each of 8 rows as a matrix of bits, and transposes it by swapping blocks of 1,
 * 2 and 4 bits. A word does that for `bytes` matrices at once. */
PORTABLE void transpose_bits(size_t bytes, const uint8_t *restrict from, size_t row_bytes,
                             uint8_t *restrict to)
{
    static const uint64_t masks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
    uint64_t row[8] = {0};
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++)
        memcpy(&row[k], from + k * row_bytes, bytes);
#pragma GCC unroll 24
    for (int step = 0; step < 24; step++)
        if (!(step % 8 >> step / 8 & 1))
            swap_bits(&row[step % 8], &row[step % 8 + (1 << step / 8)], 1 << step / 8,
                      masks[step / 8]);
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++)
        memcpy(to + k * row_bytes, &row[k], bytes);
}

static void transpose_rows(const uint8_t *from, size_t row_bytes, uint8_t *to)
{
    const size_t words = row_bytes / 8;
    for (size_t i = 0; i < words; i++)
        transpose_bits(8, from + 8 * i, row_bytes, to + 8 * i);
    for (size_t i = 8 * words; i < row_bytes; i++)
        transpose_bits(1, from + i, row_bytes, to + i);
}

void bytes_shuffle_bits(const uint8_t *from, size_t count, size_t size, uint8_t *scratch,
                        uint8_t *to)
{
    bytes_shuffle(from, count * size, size, to);
    for (uint8_t *plane = to; plane < to + size * count; plane += count) {
        bytes_shuffle(plane, count, 8, scratch);
        transpose_rows(scratch, count / 8, plane);
    }
}

/* Each byte of an element has 8 rows, one for each bit. Transposed, row k has that byte of every
 * eighth element from k on. */
void bytes_unshuffle_bits(uint8_t *from, size_t count, size_t size, uint8_t *scratch, uint8_t *to)
{
    const size_t row_bytes = count / 8;
    for (uint8_t *plane = from; plane < from + size * count; plane += count) {
        transpose_rows(plane, row_bytes, scratch);
        bytes_interleave(scratch, (ptrdiff_t)row_bytes, row_bytes, 8, plane);
    }
    if (size == 1 || size == 2 || size == 4 || size == 8)
        bytes_interleave(from, (ptrdiff_t)count, count, size, to);
    else
        for (size_t i = 0; i < count * size; i++)
            to[i] = from[i % size * count + i / size];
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
