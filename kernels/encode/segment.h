/* Where a segment and all that belongs to it lie in a batch. */
#pragma once

#include "kernels/common/deflate_format.h"
#include "kernels/common/encoding_batch.h"

/* A window has a span for each thread. */
enum { WINDOW_SPANS = BLOCK_THREADS, SEARCH_WINDOW_BYTES = WINDOW_SPANS * SPAN_BYTES };

struct segment {
    uint32_t number;   /* in the batch */
    uint32_t chunk;    /* likewise */
    uint32_t in_chunk; /* its number there */
    bool is_first, is_last;

    const uint32_t *plane;
    uint32_t plane_start; /* in the shuffled chunk */
    uint32_t from, to;    /* in the plane */

    /* Word k of the span at `place` is spans[k * plane_spans + place / SPAN_BYTES]. */
    uint32_t *spans, plane_spans;
};

ON_BLOCK struct segment segment_at(const struct encoding_batch *batch, uint32_t number)
{
    const struct chunk_format *format = &batch->format;
    const uint32_t in_plane = encoding_plane_segments(format), plane = number / in_plane;
    struct segment segment;
    segment.number = number;
    segment.chunk = number / encoding_segments(format);
    segment.in_chunk = number % encoding_segments(format);
    segment.is_first = segment.in_chunk == 0;
    segment.is_last = segment.in_chunk == encoding_segments(format) - 1;
    segment.plane = (const uint32_t *)(batch->planes + plane * encoding_plane_room(format));
    segment.plane_start = plane % encoding_planes(format) * encoding_plane_bytes(format);
    segment.from = number % in_plane * SEGMENT_BYTES;
    segment.to = lesser(segment.from + SEGMENT_BYTES, encoding_plane_bytes(format));
    segment.plane_spans = encoding_plane_spans(format);
    segment.spans = batch->spans + (size_t)plane * SPAN_WORDS * segment.plane_spans;
    return segment;
}

ON_BLOCK uint32_t *span_word(const struct segment *segment, uint32_t place, uint32_t k)
{
    return segment->spans + (k * segment->plane_spans + place / SPAN_BYTES);
}

ON_BLOCK uint32_t byte_at(const struct segment *segment, uint32_t place)
{
    return load_constant(segment->plane + place / 4) >> place % 4 * 8 & 0xff;
}

ON_BLOCK uint32_t four_bytes_at(const struct segment *segment, uint32_t place)
{
    const uint32_t *word = segment->plane + place / 4;
    return bits_from(load_constant(word), load_constant(word + 1), 8 * place);
}

/* A span's first word. Where a match from before covers it all, its entry is SPAN_BYTES. */
ON_BLOCK uint32_t span_head(uint32_t entry, uint32_t matches)
{
    return entry | matches << 8;
}

struct match {
    uint32_t length, distance; /* both 0 for a literal */
};

/* A match in a word, with a byte for another use: in a span's words, its place in the span. */
ON_BLOCK uint32_t match_packed(struct match match, uint32_t byte)
{
    return match.distance << 16 | (match.distance > 0 ? match.length - MIN_MATCH : 0) << 8 | byte;
}

ON_BLOCK struct match match_unpacked(uint32_t word)
{
    const struct match match = {word >> 16 ? (word >> 8 & 0xff) + MIN_MATCH : 0, word >> 16};
    return match;
}

/* What follows a chunk's last deflate block. */
ON_BLOCK uint32_t trailer_bytes(const struct chunk_format *format)
{
    return format->checksum_outside ? 2 * CHECKSUM_BYTES : CHECKSUM_BYTES;
}

/* The lengths of the segment's codes. They are all 0 if it is to be stored as it is. */
ON_BLOCK uint8_t *segment_code_bits(const struct encoding_batch *batch,
                                    const struct segment *segment)
{
    return batch->code_bits + (size_t)segment->number * SEGMENT_CODE_ROOM;
}
