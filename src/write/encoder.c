#include "src/write/encoder.h"

#include "src/codec/bytes.h"
#include "src/write/placed.h"

#include <libdeflate.h>

static size_t chunk_bytes(const struct output_format *format)
{
    return box_count(&format->chunk) * output_item_bytes(format);
}

static bool compresses(const struct output_format *format)
{
    return format->gzip_level != NOT_COMPRESSED;
}

static size_t stored_bound(const struct output_format *format)
{
    size_t bytes = chunk_bytes(format);
    return compresses(format) ? libdeflate_zlib_compress_bound(NULL, bytes) : bytes;
}

/* libdeflate's tables take under 1 MiB at the levels that gzip has. */
size_t encoder_bytes(const struct output_format *format)
{
    return compresses(format) ? 2 * chunk_bytes(format) + MIB : chunk_bytes(format);
}

size_t encoder_element_bytes(const struct output_format *format)
{
    return divide_up(sizeof(struct packet_header) + stored_bound(format),
                     box_count(&format->chunk));
}

bool encoder_open(struct encoder *encoder, const struct output_format *format, size_t elements,
                  struct error *error)
{
    encoder->format = format;
    if (compresses(format))
        encoder->deflater = must_have(libdeflate_alloc_compressor(format->gzip_level));
    return buffer_open(&encoder->chunk, chunk_bytes(format), error) &&
           buffer_open(&encoder->shuffled, compresses(format) ? chunk_bytes(format) : 0, error) &&
           buffer_open(&encoder->packet, elements * encoder_element_bytes(format), error);
}

void encoder_close(struct encoder *encoder)
{
    libdeflate_free_compressor(encoder->deflater);
    buffer_close(&encoder->chunk);
    buffer_close(&encoder->shuffled);
    buffer_close(&encoder->packet);
}

static size_t encode_chunk(struct encoder *encoder, size_t item, void *stored)
{
    const struct buffer *chunk = &encoder->chunk;
    const size_t bytes = box_count(&encoder->format->chunk) * item;
    if (!encoder->deflater) {
        memcpy(stored, chunk->data, bytes);
        return bytes;
    }
    bytes_shuffle(chunk->data, bytes, item, encoder->shuffled.data);
    return libdeflate_zlib_compress(encoder->deflater, encoder->shuffled.data, bytes, stored,
                                    stored_bound(encoder->format));
}

size_t encoder_run(struct encoder *encoder, int variable, const struct box *box, const void *data)
{
    const struct output_format *format = encoder->format;
    struct grid all = grid_over(&format->shape, &format->chunk),
                own = grid_over(box, &format->chunk);
    const struct encoding *encoding = &format->variable[variable].encoding;
    const size_t item = dtype_size(encoding->type);
    char *packet = encoder->packet.data;
    size_t used = 0;
    for (uint64_t i = 0; i < own.count; i++) {
        struct box chunk = grid_whole_box(&own, i), part = box_intersect(&chunk, box);
        struct packet_header header = {.variable = variable};
        /* What lies past the array's end shows if the array is ever lengthened. */
        if (!box_equal(&part, &chunk))
            box_fill(&chunk, encoding->type, output_fill_value(format, variable), &chunk,
                     encoder->chunk.data);
        box_copy(&part, item, box, data, &chunk, encoder->chunk.data);
        grid_locate(&all, chunk.start, &header.position);
        header.bytes = encode_chunk(encoder, item, packet + used + sizeof header);
        memcpy(packet + used, &header, sizeof header);
        used += sizeof header + header.bytes;
    }
    return used;
}
