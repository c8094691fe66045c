/* A deflate stream in the device's memory, and what a block of threads shares while it decodes one.
 */
#pragma once

#include "kernels/common/chunk.h"
#include "kernels/decode/huffman.h"
#include "kernels/decode/window.h"

enum {
    /* The input that a thread decodes in a round. An odd number puts the threads in different banks
     * of shared memory. */
    STRETCH_WORDS = 9,

    /* A match takes up to 48 bits, so the last can end 2 words past its stretch. */
    STAGED_WORDS = BLOCK_THREADS * STRETCH_WORDS + 3,

};

/* Every thread has the same copy. Bits count from the aligned word that holds the stream's start.
 */
struct stream {
    const uint32_t *words;
    uint32_t bit, end_bit;
    uint8_t *out; /* aligned to 16 bytes, with room up to a multiple of that */
    uint32_t written, size;
};

struct inflate_memory {
    union inflated_window window;
    struct huffman codes;
    uint32_t staged[STAGED_WORDS]; /* the input from the word that holds `stream.bit` */

    /* A block's header. */
    uint8_t lengths[MAX_LITERAL_SYMBOLS + MAX_DISTANCE_SYMBOLS];
    uint8_t header_lengths[CODE_LENGTH_SYMBOLS];
    uint32_t header_end;

    /* A round. */
    uint32_t exit[BLOCK_THREADS];
    uint32_t first_stop[2];   /* for odd and even passes */
    struct scan_memory bytes; /* of output */

    uint32_t sums[2]; /* of a checksum */
};

/* Within a phase. Words past the end of the stream are zeros. */
ON_BLOCK void stage_share(struct inflate_memory *memory, const struct stream *stream, uint32_t t,
                          uint32_t count)
{
    const uint32_t first = stream->bit / 32, end = (stream->end_bit + 31) / 32;
    UNROLLED
    for (uint32_t done = 0; done < count; done += BLOCK_THREADS) {
        const uint32_t i = done + t;
        if (i < count)
            memory->staged[i] = first + i < end ? load_constant(stream->words + first + i) : 0;
    }
}

/* The 32 bits from `bit` of what is staged. */
ON_BLOCK uint32_t peek(const struct inflate_memory *memory, uint32_t bit)
{
    return bits_from(memory->staged[bit / 32], memory->staged[bit / 32 + 1], bit);
}

/* Moves the stream to `bit` of what is staged. */
ON_BLOCK void stream_advance(struct stream *stream, uint32_t bit)
{
    stream->bit = stream->bit / 32 * 32 + bit;
}
