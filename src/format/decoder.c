#include "src/format/decoder.h"

#include "src/codec/bytes.h"

#include <endian.h>
#include <sys/param.h>

bool decoder_knows(const struct layout *layout)
{
    for (int i = 0; i < layout->filters; i++) {
        const struct filter *filter = &layout->filter[i];
        if (!codec_for(filter) && filter->id != FILTER_FLETCHER32 &&
            !(filter->id == FILTER_SHUFFLE && *filter->parameter == layout->item_bytes))
            return false;
    }
    return true;
}

/* Moves past the next filter if it is this one. */
static bool take_filter(const struct layout *layout, int id, int *next)
{
    bool found = *next < layout->filters && layout->filter[*next].id == id;
    *next += found;
    return found;
}

bool decoder_format(const struct layout *layout, struct chunk_format *format)
{
    const uint64_t bytes = layout_bytes(layout, &layout->chunk);
    int next = 0;
    *format = (struct chunk_format){(uint32_t)bytes, (uint8_t)layout->item_bytes,
                                    .swapped = layout->swapped};
    format->checksum_inside = take_filter(layout, FILTER_FLETCHER32, &next);
    format->shuffled = take_filter(layout, FILTER_SHUFFLE, &next);
    const bool gzip = take_filter(layout, FILTER_DEFLATE, &next);
    format->checksum_outside = take_filter(layout, FILTER_FLETCHER32, &next);
    return gzip && next == layout->filters && !layout->raw_edges && bytes <= MAX_DEVICE_CHUNK_BYTES;
}

/* True if a filter's output must go to the other buffer. A first shuffle is left to decoder_copy.
 */
static bool moves_data(const struct layout *layout, int filter)
{
    int id = layout->filter[filter].id;
    return id != FILTER_FLETCHER32 && (id != FILTER_SHUFFLE || filter > 0);
}

struct decoder_size decoder_size_for(const struct layout *layout, size_t stored_bytes)
{
    size_t chunk_bytes = layout_bytes(layout, &layout->chunk);
    size_t any = chunk_bytes;
    int moves = 0;
    for (int i = 0; i < layout->filters; i++) {
        any = MAX(any, codec_bound(&layout->filter[i], chunk_bytes));
        moves += moves_data(layout, i);
    }
    return (struct decoder_size){{stored_bytes > 0 && moves == 1 ? MIN(stored_bytes, any) : any,
                                  layout->filters > 0 ? any : 0}};
}

bool decoder_open(struct decoder *decoder, struct decoder_size size, struct error *error)
{
    return buffer_open(&decoder->scratch[0], size.bytes[0], error) &&
           buffer_open(&decoder->scratch[1], size.bytes[1], error);
}

void decoder_close(struct decoder *decoder)
{
    codec_state_free(&decoder->codecs);
    buffer_close(&decoder->scratch[0]);
    buffer_close(&decoder->scratch[1]);
}

/* Before HDF5 1.6.3, the checksum was stored with the bytes of each half swapped. */
static bool checksum_holds(const char *data, size_t bytes)
{
    uint32_t stored, computed = bytes_fletcher32(data, bytes);
    memcpy(&stored, data + bytes, sizeof stored);
    stored = le32toh(stored);
    return stored == computed ||
           stored == ((computed & 0x00ff00ff) << 8 | (computed >> 8 & 0x00ff00ff));
}

bool decoder_run(struct decoder *decoder, const struct layout *layout, size_t bytes,
                 uint32_t skipped, struct error *error)
{
    decoder->holder = 0;
    decoder->shuffled = false;
    decoder->swapped = layout->swapped;
    for (int i = layout->filters - 1; i >= 0; i--) {
        const char *from = decoder->scratch[decoder->holder].data;
        const struct buffer *to = &decoder->scratch[!decoder->holder];
        if (skipped >> i & 1)
            continue;
        if (layout->filter[i].id == FILTER_FLETCHER32) {
            if (bytes < 4 || !checksum_holds(from, bytes - 4))
                return FAIL(error, "it is corrupt: its Fletcher-32 checksum does not match");
            bytes -= 4;
        } else if (!moves_data(layout, i)) {
            decoder->shuffled = true;
        } else if (layout->filter[i].id == FILTER_SHUFFLE) {
            bytes_unshuffle(from, bytes, layout->item_bytes, to->data);
        } else {
            const struct filter *filter = &layout->filter[i];
            struct coding work = {&decoder->codecs, filter, (const uint8_t *)from, bytes, to->data,
                                  to->bytes,        0};
            if (!codec_for(filter)(&work))
                return FAIL(error, "it is corrupt: its %s data does not decompress",
                            codec_name(filter->id));
            bytes = work.bytes;
        }
        decoder->holder ^= moves_data(layout, i);
    }
    size_t expected = layout_bytes(layout, &layout->chunk);
    return bytes == expected ||
           FAIL(error, "it is corrupt: it holds %zu bytes instead of %zu", bytes, expected);
}

void decoder_copy(struct decoder *decoder, const struct layout *layout, const struct box *chunk,
                  const struct box *part, const struct box *outer, void *data)
{
    enum { VECTOR_RUN = 64 }; /* shorter runs are not unshuffled by vector instructions */
    const size_t item = layout->item_bytes, count = box_count(chunk);
    const struct buffer *other = &decoder->scratch[!decoder->holder];
    char *held = decoder->scratch[decoder->holder].data;
    struct runs run = runs_of(part, chunk, outer);
    if (!decoder->shuffled) {
        if (decoder->swapped)
            bytes_swap(held, count * item, item);
        decoder->swapped = false;
        box_copy(part, item, chunk, held, outer, data);
        return;
    }
    const char *first_bytes = held + (decoder->swapped ? (item - 1) * count : 0);
    const ptrdiff_t plane = decoder->swapped ? -(ptrdiff_t)count : (ptrdiff_t)count;
    if (run.length < VECTOR_RUN && other->bytes >= count * item) {
        bytes_interleave(first_bytes, plane, count, item, other->data);
        decoder->holder ^= 1;
        decoder->shuffled = decoder->swapped = false;
        box_copy(part, item, chunk, other->data, outer, data);
        return;
    }
    while (runs_next(&run))
        bytes_interleave(first_bytes + run.from, plane, run.length, item,
                         (char *)data + run.to * item);
}
