#include "src/write/encoder.h"

#include "src/codec/bytes.h"
#include "src/codec/codecs.h"

#include <endian.h>
#include <string.h>

static size_t chunk_bytes(const struct output_format *format)
{
    return box_count(&format->chunk) * output_item_bytes(format);
}

/* A format's variables have the same filters, apart from the size of their elements. */
size_t encoder_stored_bound(const struct output_format *format)
{
    const struct filters *filters = &format->variable->filters;
    size_t bytes = chunk_bytes(format);
    for (const struct filter *filter = filters->filter; filter < filters->filter + filters->count;
         filter++)
        bytes = filter->id == FILTER_SHUFFLE ? bytes : codec_bound(filter, bytes);
    return bytes;
}

static size_t scratch_bytes(const struct output_format *format)
{
    return format->variable->filters.count > 0 ? encoder_stored_bound(format) : 0;
}

size_t encoder_bytes(const struct output_format *format)
{
    const struct filters *filters = &format->variable->filters;
    size_t bytes = scratch_bytes(format);
    for (int i = 0; i < filters->count; i++)
        bytes += codec_encoder_bytes(&filters->filter[i], chunk_bytes(format));
    return bytes;
}

bool encoder_open(struct encoder *encoder, const struct output_format *format, struct error *error)
{
    encoder->format = format;
    return buffer_open(&encoder->scratch, scratch_bytes(format), error);
}

void encoder_close(struct encoder *encoder)
{
    codec_state_free(&encoder->codecs);
    buffer_close(&encoder->scratch);
}

static bool apply(struct coding *work, size_t item_bytes)
{
    if (work->filter->id == FILTER_SHUFFLE) {
        bytes_shuffle(work->from, work->bytes = work->from_bytes, item_bytes, work->to);
    } else if (work->filter->id == FILTER_FLETCHER32) {
        const uint32_t checksum = htole32(bytes_fletcher32(work->from, work->from_bytes));
        memcpy(work->to, work->from, work->from_bytes);
        memcpy(work->to + work->from_bytes, &checksum, sizeof checksum);
        work->bytes = work->from_bytes + sizeof checksum;
    } else {
        return codec_encoder_for(work->filter)(work);
    }
    return true;
}

/* Gives the chunk's elements in row-major order: where they are if they lie so, or else in `room`.
 * What lies past the array's end shows if the array is ever lengthened. */
static const void *elements_of(const struct result_variable *variable, const struct box *chunk,
                               const struct box *box, const char *data, void *room)
{
    const enum dtype type = variable->encoding.type;
    const struct box part = box_intersect(chunk, box);
    const struct runs runs = runs_of(&part, box, chunk);
    uint64_t fill = variable->fill;
    if (runs.length == box_count(chunk))
        return data + runs.from * dtype_size(type);
    if (variable->is_swapped)
        bytes_swap(&fill, dtype_size(type), dtype_size(type));
    if (!box_equal(&part, chunk))
        box_fill(chunk, type, fill, chunk, room);
    box_copy(&part, dtype_size(type), box, data, chunk, room);
    return room;
}

bool encoder_run(struct encoder *encoder, int variable, const struct box *chunk,
                 const struct box *box, const void *data, void *stored, size_t *bytes,
                 struct error *error)
{
    const struct result_variable *own = &encoder->format->variable[variable];
    const int count = own->filters.count;
    const size_t item = dtype_size(own->encoding.type);
    /* The two take turns, so that the last filter writes into `stored`. */
    void *const room[2] = {stored, encoder->scratch.data};
    const void *from = elements_of(own, chunk, box, data, room[count % 2]);
    *bytes = box_count(chunk) * item;
    if (count == 0 && from != stored)
        memcpy(stored, from, *bytes);
    for (int i = 0; i < count; i++) {
        struct coding work = {&encoder->codecs,
                              &own->filters.filter[i],
                              from,
                              *bytes,
                              room[(count - 1 - i) % 2],
                              encoder_stored_bound(encoder->format),
                              0};
        if (!apply(&work, item))
            return FAIL(error,
                        "cannot compress a chunk with %s; choose another filter with --compress",
                        codec_name(work.filter->id));
        from = work.to;
        *bytes = work.bytes;
    }
    return true;
}
