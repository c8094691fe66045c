/* What a device needs to know to turn a box of elements into gzip chunks.
 *
 * Each plane of a chunk is cut into segments. A block of threads turns a segment into one deflate
 * block that ends with a byte, so that the segments' streams can simply follow one another. */
#pragma once

#include "kernels/common/bit_rounding.h"
#include "kernels/common/chunk.h"

enum {
    SEGMENT_BYTES = 1 << 15,
    SPAN_BYTES = 32, /* of a segment, that one thread parses and writes */

    /* A span's words say where its first symbol starts, and then give its matches. */
    SPAN_WORDS = 1 + (SPAN_BYTES + 2) / 3,

    SEGMENT_CODE_ROOM = 336, /* for the lengths of its three codes */
    MAX_BATCH_SEGMENTS = 1 << 13,
    STRIDES = 3,
};

/* Each is a kernel with a block for every segment. The last two only add Fletcher-32. */
enum encoding_step { STEP_SHUFFLE, STEP_PLAN, STEP_EMIT, STEP_ADD_UP, STEP_SEAL, STEP_COUNT };

struct cut_axis {
    uint32_t size, side; /* of the box, and of a chunk */
};

struct encoded_extent {
    uint32_t start, bytes; /* among the stored bytes */
    uint32_t adler[2], fletcher[2];
};

struct encoding_batch {
    /* The box starts where a chunk does. Its axes go from the innermost on. */
    const void *elements;
    int axes;
    struct cut_axis axis[MAX_PLACED_AXES];
    uint32_t first, count; /* of its chunks, in row-major order */

    struct chunk_format format; /* with no checksum inside */
    struct bit_rounding rounding;
    uint64_t fill; /* what a chunk holds outside the box, in its stored byte order */

    /* encoding_batch_lay_out sets the rest. First the results, which start as zeros. The stored
     * chunks follow one another without gaps. */
    struct encoded_extent *extent;
    uint32_t *stored;
    size_t result_bytes;

    /* Within a plane, the distances to the element, the row and the frame before, or 0. */
    uint32_t stride[STRIDES];
    uint8_t *planes;
    uint32_t *spans, *segment_bytes;
    uint8_t *code_bits;
};

PORTABLE uint32_t encoding_planes(const struct chunk_format *format)
{
    return format->shuffled ? format->item_bytes : 1;
}

PORTABLE uint32_t encoding_plane_bytes(const struct chunk_format *format)
{
    return format->bytes / encoding_planes(format);
}

PORTABLE uint32_t encoding_plane_spans(const struct chunk_format *format)
{
    return (encoding_plane_bytes(format) + SPAN_BYTES - 1) / SPAN_BYTES;
}

/* Loads of whole words reach a little past a plane's end. */
PORTABLE size_t encoding_plane_room(const struct chunk_format *format)
{
    return (size_t)(encoding_plane_spans(format) + 1) * SPAN_BYTES;
}

PORTABLE uint32_t encoding_plane_segments(const struct chunk_format *format)
{
    return (encoding_plane_bytes(format) + SEGMENT_BYTES - 1) / SEGMENT_BYTES;
}

PORTABLE uint32_t encoding_segments(const struct chunk_format *format)
{
    return encoding_planes(format) * encoding_plane_segments(format);
}

/* A segment that does not shrink is stored, with 5 bytes more. zlib's header and the checksums take
 * 10. */
PORTABLE size_t encoding_stored_bound(const struct chunk_format *format)
{
    return (size_t)format->bytes + 5 * (size_t)encoding_segments(format) + 10;
}

PORTABLE int encoding_steps(const struct chunk_format *format)
{
    return format->checksum_outside ? STEP_COUNT : STEP_ADD_UP;
}
