/* Adler-32 and Fletcher-32. Each is the sum of its terms, and the sum of the sums so far, in which
 * term i of n counts n - i times. So the threads can take any terms in any order. */
#pragma once

#include "kernels/common/threads.h"

enum { ADLER_MODULUS = 65521, FLETCHER_MODULUS = 65535 };

/* Within a phase, after one that has zeroed `sums`. */
ON_BLOCK void add_share(uint32_t *sums, uint64_t plain, uint64_t weighted, uint32_t modulus)
{
    /* Only a sum of zeros is zero, which Fletcher-32 needs to know. */
    atomic_add(&sums[0], plain == 0 ? 0 : (uint32_t)((plain - 1) % modulus) + 1);
    atomic_add(&sums[1], (uint32_t)(weighted % modulus));
}

ON_BLOCK void clear_sums(uint32_t *sums)
{
    /* The first phase lets the threads finish reading the sums before. */
    for (int phase = 0; phase < 2; phase++)
        EACH_THREAD (t)
            if (t < 2 && phase == 1)
                sums[t] = 0;
}

ON_BLOCK uint32_t adler32_from(const uint32_t *sums, uint32_t count)
{
    return (count + sums[1]) % ADLER_MODULUS << 16 | (1 + sums[0]) % ADLER_MODULUS;
}

/* Of at most MAX_DEVICE_CHUNK_BYTES, aligned to 16. `sums` is two words of shared memory. */
ON_BLOCK uint32_t adler32_of(const uint8_t *data, uint32_t count, uint32_t *sums)
{
    enum { IN_FLIGHT = 4 };
    const uint32_t packets = count / 16;
    clear_sums(sums);
    EACH_THREAD (t) {
        uint64_t plain = 0, weighted = 0;
        for (uint32_t first = t; first < packets; first += IN_FLIGHT * BLOCK_THREADS) {
            struct four_words packet[IN_FLIGHT];
            UNROLLED
            for (uint32_t k = 0; k < IN_FLIGHT; k++)
                packet[k] = ((
                    const struct four_words *)data)[lesser(first + k * BLOCK_THREADS, packets - 1)];
            UNROLLED
            for (uint32_t k = 0; k < IN_FLIGHT; k++) {
                const uint32_t i = first + k * BLOCK_THREADS;
                uint32_t sum = 0, sum_of_sums = 0;
                UNROLLED
                for (int w = 0; w < 4; w++) {
                    sum_of_sums += 4 * sum + dot_of_bytes(packet[k].word[w], 0x01020304);
                    sum += dot_of_bytes(packet[k].word[w], 0x01010101);
                }
                plain += i < packets ? sum : 0;
                weighted += i < packets ? (uint64_t)sum * (count - 16 * i - 16) + sum_of_sums : 0;
            }
        }
        if (16 * packets + t < count) {
            plain += data[16 * packets + t];
            weighted += (uint64_t)data[16 * packets + t] * (count - 16 * packets - t);
        }
        add_share(sums, plain, weighted, ADLER_MODULUS);
    }
    return adler32_from(sums, count);
}

/* Bytes that HDF5's shuffle has put in `planes` planes of `plane_bytes`, with any that are left
 * over after them. With no bytes in the planes, they are all in order. */
struct shuffled {
    const uint8_t *data;
    uint32_t plane_shift; /* the logarithm of `planes` */
    uint32_t plane_bytes;
};

ON_BLOCK uint32_t unshuffled_byte(const struct shuffled *bytes, uint32_t i)
{
    const uint32_t element = i >> bytes->plane_shift, plane = low_bits(i, bytes->plane_shift);
    return bytes->data[element < bytes->plane_bytes ? plane * bytes->plane_bytes + element : i];
}

/* Sets `sums` from the terms `first` to before `end` of `count` bytes, which must be followed by
 * one more that can be read. */
ON_BLOCK void fletcher32_add(const struct shuffled *bytes, uint32_t count, uint32_t first,
                             uint32_t end, uint32_t *sums)
{
    const uint32_t terms = (count + 1) / 2;
    clear_sums(sums);
    EACH_THREAD (t) {
        uint64_t plain = 0, weighted = 0;
        SHARE_OF (first + t, i, end) {
            const uint32_t high = unshuffled_byte(bytes, 2 * i),
                           low = unshuffled_byte(bytes, 2 * i + 1);
            const uint32_t term = high << 8 | (2 * i + 1 < count ? low : 0);
            plain += term;
            weighted += (uint64_t)term * (terms - i);
        }
        add_share(sums, plain, weighted, FLETCHER_MODULUS);
    }
}

/* HDF5 gives a multiple of the modulus as the modulus, unless all terms are zero. */
ON_BLOCK uint32_t fletcher32_from(const uint32_t *sums)
{
    uint32_t checksum = 0;
    for (uint32_t i = 0; i < 2 && sums[0] > 0; i++)
        checksum |= ((sums[i] + FLETCHER_MODULUS - 1) % FLETCHER_MODULUS + 1) << 16 * i;
    return checksum;
}

/* True if `count` bytes are followed by their Fletcher-32, as HDF5 computes and stores it. */
ON_BLOCK bool fletcher32_holds(const struct shuffled *bytes, uint32_t count, uint32_t *sums)
{
    uint32_t stored = 0;
    fletcher32_add(bytes, count, 0, (count + 1) / 2, sums);
    for (uint32_t i = 0; i < 4; i++)
        stored |= unshuffled_byte(bytes, count + i) << 8 * i;
    return stored == fletcher32_from(sums);
}
