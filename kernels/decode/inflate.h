/* The blocks of a deflate stream (RFC 1951), one after another.
 *
 * Whatever the input, it is read only through stage_share and copy_stored, which check their
 * bounds, and bytes are written only once they are known to fit. Every block and every round takes
 * at least a bit of the input, so the work ends. */
#pragma once

#include "kernels/decode/symbols.h"

/* A header has 17 bits, 3 for each of the code lengths' lengths, and then up to 7 for each symbol,
 * or 14 for the last. It may start at the end of a word, and `peek` reads a word further. */
enum {
    HEADER_WORDS =
        (31 + 17 + 3 * CODE_LENGTH_SYMBOLS + 7 * (MAX_LITERAL_SYMBOLS + MAX_DISTANCE_SYMBOLS + 1)) /
            32 +
        2
};

/* `bit` is that after the block's type, in what is staged. */
ON_BLOCK enum verdict copy_stored(const struct inflate_memory *memory, struct stream *stream,
                                  uint32_t bit)
{
    enum { IN_FLIGHT = 4 };
    bit = (bit + 7) / 8 * 8;
    const uint32_t lengths = peek(memory, bit), count = lengths & 0xffff;
    stream_advance(stream, bit + 32);
    if (count != ~lengths >> 16 || stream->bit + 8 * count > stream->end_bit ||
        count > stream->size - stream->written)
        return VERDICT_CORRUPT;

    /* The middle goes in aligned pairs of words. Each is cut from three of the input's. */
    const uint8_t *from = (const uint8_t *)stream->words + stream->bit / 8;
    uint8_t *to = stream->out + stream->written;
    const uint32_t head = lesser(count, (8 - stream->written % 8) % 8);
    const uint32_t pairs = count - head < 4 ? 0 : (count - head - 4) / 8, tail = head + 8 * pairs;
    const uint32_t shift = stream->bit + 8 * head, *words = stream->words + shift / 32;
    EACH_THREAD (t) {
        for (uint32_t first = t; first < pairs; first += IN_FLIGHT * BLOCK_THREADS) {
            uint32_t word[IN_FLIGHT][3];
            UNROLLED
            for (uint32_t k = 0; k < IN_FLIGHT; k++)
                UNROLLED
            for (uint32_t w = 0; w < 3; w++)
                word[k][w] =
                    load_constant(words + 2 * lesser(first + k * BLOCK_THREADS, pairs - 1) + w);
            UNROLLED
            for (uint32_t k = 0; k < IN_FLIGHT; k++) {
                const struct two_words pair = {{bits_from(word[k][0], word[k][1], shift),
                                                bits_from(word[k][1], word[k][2], shift)}};
                if (first + k * BLOCK_THREADS < pairs)
                    ((struct two_words *)(to + head))[first + k * BLOCK_THREADS] = pair;
            }
        }
        const uint32_t i = t < head ? t : tail + t - head;
        if (i < count)
            to[i] = from[i];
    }
    stream->bit += 8 * count;
    stream->written += count;
    return VERDICT_DECODED;
}

/* What read_lengths returns in place of a bit, which is never so low. */
enum { LENGTHS_CORRUPT, LENGTHS_DECLINED };

/* For one thread. Reads the codes' lengths into zeros, and returns the bit after them. */
ON_BLOCK uint32_t read_lengths(struct inflate_memory *memory, uint32_t bit, uint32_t count)
{
    enum { MOST_BITS = 14 }; /* of a codeword and its extra bits */
    uint32_t done = 0, length = 0;
    while (done < count) {
        uint32_t input = peek(memory, bit);
        for (const uint32_t end = bit + 32 - MOST_BITS; bit <= end && done < count;) {
            const uint32_t entry = memory->codes.table[low_bits(input, CODE_LENGTH_BITS)];
            if (entry & ENTRY_PLAIN) {
                length = entry >> 16;
                memory->lengths[done++] = (uint8_t)length;
            } else {
                const uint32_t after = done + entry_value(entry, input);
                if (entry & ENTRY_RESERVED || after > count)
                    return LENGTHS_DECLINED;
                if (entry & ENTRY_LENGTH && done == 0)
                    return LENGTHS_CORRUPT;
                length = entry & ENTRY_LENGTH ? length : 0;
                for (; length > 0 && done < after; done++)
                    memory->lengths[done] = (uint8_t)length;
                done = after;
            }
            input >>= entry_bits(entry);
            bit += entry_bits(entry);
        }
    }
    return bit;
}

/* Builds the codes of a fixed or a dynamic block, and moves the stream past its header. */
ON_BLOCK enum verdict read_codes(struct inflate_memory *memory, struct stream *stream, bool fixed,
                                 uint32_t bit)
{
    const uint32_t counts = peek(memory, bit), given = 4 + (counts >> 10 & 15);
    const uint32_t literals = fixed ? MAX_LITERAL_SYMBOLS : 257 + (counts & 31);
    const uint32_t distances = fixed ? MAX_DISTANCE_SYMBOLS : 1 + (counts >> 5 & 31);
    EACH_THREAD (t) {
        SHARE_OF (t, i, sizeof memory->lengths)
            memory->lengths[i] = !fixed                ? 0
                                 : i >= 288            ? 5
                                 : i < 144 || i >= 280 ? 8
                                 : i < 256             ? 9
                                                       : 7;
        if (t < CODE_LENGTH_SYMBOLS)
            memory->header_lengths[header_symbol(t)] =
                t < given ? peek(memory, bit + 14 + 3 * t) & 7 : 0;
    }
    if (!fixed) {
        if (!huffman_build(&memory->codes, ALPHABET_CODE_LENGTHS, memory->header_lengths,
                           CODE_LENGTH_SYMBOLS))
            return VERDICT_CORRUPT;
        EACH_THREAD (t) {
            if (t == 0)
                memory->header_end =
                    read_lengths(memory, bit + 14 + 3 * given, literals + distances);
        }
        bit = memory->header_end;
        if (bit <= LENGTHS_DECLINED)
            return bit == LENGTHS_DECLINED ? VERDICT_DECLINED : VERDICT_CORRUPT;
    }
    stream_advance(stream, bit);
    return stream->bit < stream->end_bit &&
                   huffman_build(&memory->codes, ALPHABET_LITERALS, memory->lengths, literals) &&
                   huffman_build(&memory->codes, ALPHABET_DISTANCES, memory->lengths + literals,
                                 distances)
               ? VERDICT_DECODED
               : VERDICT_CORRUPT;
}

/* Leaves the stream after its last block. It must give exactly `stream->size` bytes. */
ON_BLOCK enum verdict inflate_blocks(struct inflate_memory *memory, struct stream *stream)
{
    enum verdict verdict = VERDICT_DECODED;
    window_open(&memory->window);
    /* A block takes tens of microseconds even if it is empty, and a stream can have one for every
     * ten bits. Those of zlib and libdeflate hold many KiB each. */
    uint32_t blocks_left = 4096 + stream->size / 4096;
    for (bool last = false; !last && verdict == VERDICT_DECODED; blocks_left--) {
        if (blocks_left == 0)
            return VERDICT_DECLINED;
        EACH_THREAD (t)
            stage_share(memory, stream, t, HEADER_WORDS);
        const uint32_t bit = stream->bit % 32, header = peek(memory, bit), type = header >> 1 & 3;
        last = header & 1;
        if (type == BLOCK_STORED) {
            verdict = copy_stored(memory, stream, bit + 3);
        } else if (type == BLOCK_FIXED || type == BLOCK_DYNAMIC) {
            verdict = read_codes(memory, stream, type == BLOCK_FIXED, bit + 3);
            if (verdict == VERDICT_DECODED)
                verdict = decode_symbols(memory, stream);
        } else {
            verdict = VERDICT_CORRUPT;
        }
    }
    return verdict == VERDICT_DECODED && stream->written < stream->size ? VERDICT_CORRUPT : verdict;
}
