/* The second step of encoding: choosing a segment's matches and codes, which settles its size. */
#pragma once

#include "kernels/common/checksums.h"
#include "kernels/encode/codes.h"
#include "kernels/encode/matches.h"

struct plan_sums {
    uint32_t adler[2];
    uint32_t fresh, fresh_logs, fresh_squares; /* see `survey` */
    uint32_t matched, bits;
};

struct plan_memory {
    union {
        struct search_memory search;
        struct tree_memory tree;
    };
    uint32_t count[ALL_SYMBOLS];
    uint8_t code_bits[ALL_SYMBOLS];
    struct plan_sums sums;
};

/* In COST_UNITs. A parabola stands in for the logarithm between powers of 2. */
ON_BLOCK uint32_t rough_logarithm(uint32_t number)
{
    const uint32_t whole = highest_bit(number), part = (number << (31 - whole) >> 23) & 0xff;
    return (256 * whole + part + part * (256 - part) / 748) * COST_UNIT / 256;
}

/* For one thread. Adds its words to Adler-32, and counts the bytes of those that are fresh: that do
 * not repeat the element before. */
ON_BLOCK void survey_share(struct plan_memory *memory, const struct encoding_batch *batch,
                           const struct segment *segment, uint32_t t)
{
    const uint32_t stride = batch->stride[0];
    uint64_t plain = 0, weighted = 0;
    SHARE_OF (t, i, (segment->to - segment->from + 3) / 4) {
        const uint32_t place = segment->from + 4 * i, bytes = lesser(4, segment->to - place),
                       word = load_constant(segment->plane + place / 4) &
                              UINT32_MAX >> (32 - 8 * bytes),
                       sum = dot_of_bytes(word, 0x01010101);
        plain += sum;
        weighted += (uint64_t)sum * (batch->format.bytes - segment->plane_start - place) -
                    dot_of_bytes(word, 0x03020100);
        if (bytes < 4 || place < stride || word != four_bytes_at(segment, place - stride))
            for (uint32_t k = 0; k < bytes; k++)
                atomic_add(&memory->count[word >> 8 * k & 0xff], 1);
    }
    add_share(memory->sums.adler, plain, weighted, ADLER_MODULUS);
}

/* Sums up how often each value is among the fresh bytes, and leaves the counts at 0. */
ON_BLOCK void survey(struct plan_memory *memory, const struct encoding_batch *batch,
                     const struct segment *segment)
{
    struct plan_sums *sums = &memory->sums;
    EACH_THREAD (t) {
        SHARE_OF (t, i, ALL_SYMBOLS)
            memory->count[i] = memory->code_bits[i] = 0;
        if (t == 0)
            memset(sums, 0, sizeof *sums);
    }
    EACH_THREAD (t)
        survey_share(memory, batch, segment, t);
    EACH_THREAD (t) {
        const uint32_t count = memory->count[t];
        atomic_add(&sums->fresh, count);
        atomic_add(&sums->fresh_logs, count * rough_logarithm(count | (count == 0)));
        atomic_add(&sums->fresh_squares, count * count);
        memory->count[t] = 0;
        if (t == 0)
            add_share(batch->extent[segment->chunk].adler, sums->adler[0], sums->adler[1],
                      ADLER_MODULUS);
    }
}

/* The entropy of the fresh bytes, but no codeword is shorter than a bit. */
ON_BLOCK uint32_t literal_cost(const struct plan_sums *sums)
{
    const uint32_t fresh = sums->fresh | (sums->fresh == 0),
                   entropy = rough_logarithm(fresh) - sums->fresh_logs / fresh;
    return entropy > COST_UNIT ? entropy : COST_UNIT;
}

/* True if nearly all bytes are fresh, and so evenly spread that a code would save under a 300th. */
ON_BLOCK bool looks_like_noise(const struct plan_sums *sums, uint32_t bytes)
{
    return sums->fresh >= bytes - bytes / 512 &&
           sums->fresh_squares <= sums->fresh * sums->fresh / 248;
}

/* False if it has given up, since the segment looks like noise and its first window has next to no
 * matches. The low planes of most floats are so. */
ON_BLOCK bool parse(struct plan_memory *memory, const struct encoding_batch *batch,
                    const struct segment *segment)
{
    const bool is_noisy = looks_like_noise(&memory->sums, segment->to - segment->from);
    struct search search = {segment, batch->stride, literal_cost(&memory->sums), 0, 0};
    search_begin(&memory->search, segment);
    for (search.from = segment->from; search.from < segment->to; search.from += search.bytes) {
        search.bytes = lesser(SEARCH_WINDOW_BYTES, segment->to - search.from);
        search_window(&memory->search, &search, memory->count, &memory->sums.matched);
        if (is_noisy && memory->sums.matched < SEARCH_WINDOW_BYTES / 128)
            return false;
    }
    return true;
}

/* Returns the bits of the deflate block. */
ON_BLOCK uint32_t choose_codes(struct plan_memory *memory)
{
    EACH_THREAD (t)
        if (t == 0)
            memory->count[END_OF_BLOCK] = 1;
    choose_code(&memory->tree, ALPHABET_LITERALS, memory->count, memory->code_bits);
    choose_code(&memory->tree, ALPHABET_DISTANCES, memory->count, memory->code_bits);
    EACH_THREAD (t)
        SHARE_OF (t, i, FIRST_CODE_LENGTH) {
            struct symbol symbol;
            if (header_symbol_at(memory->code_bits, i, &symbol))
                atomic_add(&memory->count[symbol.number], 1);
        }
    choose_code(&memory->tree, ALPHABET_CODE_LENGTHS, memory->count, memory->code_bits);
    EACH_THREAD (t)
        SHARE_OF (t, i, ALL_SYMBOLS)
            atomic_add(&memory->sums.bits,
                       memory->count[i] * (memory->code_bits[i] + extra_bits_of(i)));
    return HEADER_START_BITS + memory->sums.bits;
}

/* A segment's bytes include what its chunk has before or after it. Unless it is the last, an empty
 * stored block brings it to the end of a byte. */
ON_BLOCK void plan_segment(struct plan_memory *memory, const struct encoding_batch *batch,
                           const struct segment *segment)
{
    const uint32_t stored = 5 + segment->to - segment->from,
                   around = (segment->is_first ? ZLIB_HEADER_BYTES : 0) +
                            (segment->is_last ? trailer_bytes(&batch->format) : 0);
    uint32_t coded = stored;
    survey(memory, batch, segment);
    if (parse(memory, batch, segment))
        coded = (choose_codes(memory) + (segment->is_last ? 0 : 3 + 32) + 7) / 8;
    EACH_THREAD_ALONE (t) {
        SHARE_OF (t, i, ALL_SYMBOLS)
            segment_code_bits(batch, segment)[i] = coded < stored ? memory->code_bits[i] : 0;
        if (t == 0)
            batch->segment_bytes[segment->number] = lesser(coded, stored) + around;
    }
}
