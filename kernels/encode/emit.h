/* The third step of encoding: writing a segment's bits where the sizes of those before it say. */
#pragma once

#include "kernels/common/checksums.h"
#include "kernels/encode/codes.h"

struct emit_memory {
    uint8_t code_bits[ALL_SYMBOLS];
    uint16_t codeword[ALL_SYMBOLS];
    struct scan_memory scan;
};

/* Writes into zeros. Its first and last words may also hold the bits of other threads. */
struct bit_writer {
    uint32_t *words, at; /* the bit that `held` is to start at, which starts a word */
    uint64_t held;
    uint32_t bits;
};

ON_BLOCK struct bit_writer writer_at(uint32_t *words, uint32_t bit)
{
    const struct bit_writer writer = {words, bit / 32 * 32, 0, bit % 32};
    return writer;
}

/* With no words it only counts. `bits` is at most 32. */
ON_BLOCK void put_bits(struct bit_writer *writer, uint32_t value, uint32_t bits)
{
    if (writer->words)
        writer->held |= (uint64_t)value << writer->bits;
    writer->bits += bits;
    if (writer->words && writer->bits >= 32) {
        atomic_or(writer->words + writer->at / 32, (uint32_t)writer->held);
        writer->at += 32;
        writer->held >>= 32;
        writer->bits -= 32;
    }
}

ON_BLOCK void writer_finish(const struct bit_writer *writer)
{
    if (writer->held)
        atomic_or(writer->words + writer->at / 32, (uint32_t)writer->held);
}

ON_BLOCK void put_bits_at(uint32_t *words, uint32_t bit, uint32_t value, uint32_t bits)
{
    struct bit_writer writer = writer_at(words, bit);
    put_bits(&writer, value, bits);
    writer_finish(&writer);
}

ON_BLOCK void put_symbol(const struct emit_memory *memory, struct bit_writer *writer,
                         struct symbol symbol)
{
    const uint32_t bits = memory->code_bits[symbol.number];
    put_bits(writer, memory->codeword[symbol.number] | symbol.extra << bits,
             bits + extra_bits_of(symbol.number));
}

/* The threads share out a header's code lengths in order. */
ON_BLOCK void put_header_share(const struct emit_memory *memory, const struct segment *segment,
                               uint32_t t, struct bit_writer *writer)
{
    enum { COUNTS = (FIRST_DISTANCE - 257) | 29 << 5 | (CODE_LENGTH_SYMBOLS - 4) << 10 };
    struct symbol symbol;
    if (t == 0)
        put_bits(writer, segment->is_last | BLOCK_DYNAMIC << 1 | COUNTS << 3, 17);
    for (uint32_t i = 0; t == 0 && i < CODE_LENGTH_SYMBOLS; i++)
        put_bits(writer, memory->code_bits[FIRST_CODE_LENGTH + header_symbol(i)], 3);
    for (uint32_t i = 2 * t; i < lesser(2 * t + 2, FIRST_CODE_LENGTH); i++)
        if (header_symbol_at(memory->code_bits, i, &symbol))
            put_symbol(memory, writer, symbol);
}

/* The symbols that start in the span at `start`. The last span also ends the block. */
ON_BLOCK void put_span(const struct emit_memory *memory, const struct segment *segment,
                       uint32_t start, struct bit_writer *writer)
{
    if (start >= segment->to)
        return;
    const uint32_t head = load_constant(span_word(segment, start, 0)), matches = head >> 8,
                   end = lesser(SPAN_BYTES, segment->to - start);
    for (uint32_t k = head & 0xff, taken = 0; taken <= matches; taken++) {
        const uint32_t word =
            taken < matches ? load_constant(span_word(segment, start, taken + 1)) : end;
        for (; k < (word & 0xff); k++) {
            const uint32_t byte = byte_at(segment, start + k);
            put_bits(writer, memory->codeword[byte], memory->code_bits[byte]);
        }
        const struct match match = match_unpacked(word);
        if (match.length > 0) {
            put_symbol(memory, writer, length_symbol(match.length));
            put_symbol(memory, writer, distance_symbol(match.distance));
            k += match.length;
        }
    }
    if (start + SPAN_BYTES >= segment->to)
        put_bits(writer, memory->codeword[END_OF_BLOCK], memory->code_bits[END_OF_BLOCK]);
}

/* Round 0 is the header, and each one after it a window. */
ON_BLOCK void put_share(const struct emit_memory *memory, const struct segment *segment,
                        uint32_t round, uint32_t t, struct bit_writer *writer)
{
    if (round == 0)
        put_header_share(memory, segment, t, writer);
    else
        put_span(memory, segment, segment->from + ((round - 1) * WINDOW_SPANS + t) * SPAN_BYTES,
                 writer);
}

/* In each round the threads count their bits, and then know where to write them. */
ON_BLOCK void emit_coded(struct emit_memory *memory, const struct segment *segment, uint32_t *words,
                         uint32_t bit)
{
    const uint32_t windows = (segment->to - segment->from - 1) / SEARCH_WINDOW_BYTES + 1;
    EACH_THREAD (t)
        SHARE_OF (t, i, ALL_SYMBOLS)
            if (memory->code_bits[i] > 0)
                memory->codeword[i] = (uint16_t)codeword_of(memory->code_bits, i);
    for (uint32_t round = 0; round <= windows; round++) {
        uint32_t before[OWNERS];
        EACH_THREAD (t) {
            struct bit_writer counter = writer_at(NULL, 0);
            put_share(memory, segment, round, t, &counter);
            memory->scan.term[t] = counter.bits;
        }
        const uint32_t bits = scan_terms(&memory->scan, before);
        EACH_THREAD_ALONE (t) {
            struct bit_writer writer = writer_at(words, bit + before[OWN(t)]);
            put_share(memory, segment, round, t, &writer);
            writer_finish(&writer);
        }
        bit += bits;
    }
    EACH_THREAD_ALONE (t)
        if (t == 0 && !segment->is_last)
            put_bits_at(words, (bit + 3 + 7) / 8 * 8, 0xffff0000, 32);
}

ON_BLOCK void emit_stored(const struct segment *segment, uint32_t *words, uint32_t bit)
{
    const uint32_t count = segment->to - segment->from;
    EACH_THREAD_ALONE (t) {
        if (t == 0) {
            put_bits_at(words, bit, segment->is_last | BLOCK_STORED << 1, 8);
            put_bits_at(words, bit + 8, count | ~count << 16, 32);
        }
        SHARE_OF (t, i, (count + 3) / 4) {
            const uint32_t bits = 8 * lesser(4, count - 4 * i);
            put_bits_at(words, bit + 40 + 32 * i,
                        load_constant(segment->plane + segment->from / 4 + i) &
                            UINT32_MAX >> (32 - bits),
                        bits);
        }
    }
}

/* The sum of the sizes of the segments from `first` to before `end`. */
ON_BLOCK uint32_t bytes_of_segments(struct scan_memory *scan, const struct encoding_batch *batch,
                                    uint32_t first, uint32_t end)
{
    uint32_t before[OWNERS];
    EACH_THREAD (t) {
        uint32_t sum = 0;
        SHARE_OF (t, i, end - first)
            sum += load_constant(batch->segment_bytes + first + i);
        scan->term[t] = sum;
    }
    return scan_terms(scan, before);
}

/* The last segment of a chunk writes Adler-32, and says where the chunk is. */
ON_BLOCK void end_chunk(struct scan_memory *scan, const struct encoding_batch *batch,
                        const struct segment *segment, uint32_t end)
{
    struct encoded_extent *extent = &batch->extent[segment->chunk];
    const uint32_t bytes = bytes_of_segments(scan, batch, segment->number - segment->in_chunk,
                                             segment->number + 1),
                   place = end - trailer_bytes(&batch->format);
    EACH_THREAD_ALONE (t) {
        if (t < CHECKSUM_BYTES)
            put_bits_at(batch->stored + place / 4, 8 * (place % 4 + t),
                        adler32_from(extent->adler, batch->format.bytes) >> (24 - 8 * t) & 0xff, 8);
        if (t == 0) {
            extent->start = end - bytes;
            extent->bytes = bytes;
        }
    }
}

ON_BLOCK void emit_segment(struct emit_memory *memory, const struct encoding_batch *batch,
                           const struct segment *segment)
{
    enum { ZLIB_HEADER = 0x5e78 }; /* a window of 32 KiB, and a fast level */
    const uint32_t start = bytes_of_segments(&memory->scan, batch, 0, segment->number),
                   bit = 8 * (start % 4 + (segment->is_first ? ZLIB_HEADER_BYTES : 0));
    uint32_t *words = batch->stored + start / 4;
    EACH_THREAD (t) {
        SHARE_OF (t, i, ALL_SYMBOLS)
            memory->code_bits[i] = segment_code_bits(batch, segment)[i];
        if (t == 0 && segment->is_first)
            put_bits_at(words, 8 * (start % 4), ZLIB_HEADER, 16);
    }
    if (memory->code_bits[END_OF_BLOCK] > 0)
        emit_coded(memory, segment, words, bit);
    else
        emit_stored(segment, words, bit);
    if (segment->is_last)
        end_chunk(&memory->scan, batch, segment,
                  start + load_constant(batch->segment_bytes + segment->number));
}
