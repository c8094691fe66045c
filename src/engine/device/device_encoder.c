#include "src/engine/device/device_encoder.h"

#include "src/backend/encoding.h"
#include "src/codec/bytes.h"
#include "src/write/precision.h"

#include <sys/param.h>

/* A batch of this size fills a large GPU once. */
#define BEST_BATCH_BYTES (16 * MIB)
#define LEAST_LANDING_BYTES (192 * KIB)

/* Below the first, the codes of a chunk's segments would add much to its size. Below the second,
 * the cores are done before the encoders have their memory. */
#define LEAST_CHUNK_BYTES (32 * KIB)
#define LEAST_BYTES_PER_WORKER MIB

enum { MAX_BATCH_CHUNKS = 2048 };

/* False unless the filters are gzip, with at most shuffle before it and Fletcher-32 after it. */
static bool find_format(const struct output_format *output, int variable,
                        struct chunk_format *format)
{
    const struct result_variable *own = &output->variable[variable];
    const struct filter *filter = own->filters.filter, *end = filter + own->filters.count;
    const size_t item = dtype_size(own->encoding.type);
    const uint64_t bytes = box_count(&output->chunk) * item;
    *format = (struct chunk_format){(uint32_t)bytes, (uint8_t)item,
                                    .shuffled = filter < end && filter->id == FILTER_SHUFFLE};
    filter += format->shuffled;
    if (filter == end || !compression_suits_device(filter->id, (int)*filter->parameter))
        return false;
    filter++;
    format->checksum_outside = filter < end && filter->id == FILTER_FLETCHER32;
    return filter + format->checksum_outside == end && bytes <= MAX_DEVICE_CHUNK_BYTES &&
           encoding_is_possible(format);
}

/* The widest variable needs most room. */
static bool find_widest_format(const struct output_format *output, struct chunk_format *widest)
{
    for (int i = 0; i < output->variables; i++) {
        struct chunk_format format;
        if (!find_format(output, i, &format))
            return false;
        *widest = i == 0 || format.bytes > widest->bytes ? format : *widest;
    }
    return output->variables > 0;
}

/* A copy of stored chunks encodes only those at its edges. */
static bool encoding_pays(const struct context *context, const struct query *query,
                          const struct chunk_format *format, uint64_t workers)
{
    return !query->request->stage.may_copy_chunks && format->bytes >= LEAST_CHUNK_BYTES &&
           box_count(&query->format.shape) * format->item_bytes / context->team->ranks >=
               LEAST_BYTES_PER_WORKER * workers;
}

bool encoding_terms_choose(struct encoding_terms *terms, const struct context *context,
                           const struct query *query, const struct plan *plan,
                           const struct sink *sink, uint64_t *room, struct error *error)
{
    const struct result_variable *first = query->format.variable;
    struct encoding_batch one = {.count = 1};
    *terms = (struct encoding_terms){0};
    if (context->encode == WHERE_CPU || !context->backend->is_device || !sink ||
        !sink->write_encoded || sink->terms.box_elements > UINT32_MAX ||
        !find_widest_format(&query->format, &one.format))
        return true;
    const bool keeps_tiles = query->computation->written != NO_STORE &&
                             first->computed == first->encoding.type &&
                             !query->request->study.digest;
    const uint64_t workers = MIN(plan->workers, context->mine.threads),
                   elements = MAX(sink->terms.box_elements, keeps_tiles ? plan->tile_elements : 0),
                   box_bytes = roundup(elements * one.format.item_bytes, PLACE_ALIGNMENT),
                   chunk_bytes = encoding_batch_lay_out(&one, NULL),
                   wanted = MIN(divide_up(MIN(box_bytes, BEST_BATCH_BYTES), one.format.bytes),
                                MIN(encoding_most_chunks(&one.format), MAX_BATCH_CHUNKS)),
                   least = workers * (box_bytes + chunk_bytes);
    if (context->encode == WHERE_AUTO &&
        (least > *room / 2 || !encoding_pays(context, query, &one.format, workers)))
        return true;
    if (least > *room)
        return FAIL(error,
                    "--encode gpu needs %s more of --device-memory; give that, fewer --threads, or "
                    "--encode cpu",
                    text_size(roundup(least - *room, MIB)).text);
    /* Half of the rest is left for decoding. */
    const uint64_t chunks = MAX(MIN(wanted, 1 + (*room - least) / 2 / workers / chunk_bytes), 1);
    *terms = (struct encoding_terms){
        (uint32_t)chunks, box_bytes, chunks * chunk_bytes,
        roundup(MAX(encoding_stored_bound(&one.format), LEAST_LANDING_BYTES), PLACE_ALIGNMENT),
        keeps_tiles};
    *room -= workers * (terms->box_bytes + terms->batch_bytes);
    return true;
}

bool device_encoder_open(struct device_encoder *encoder, const struct backend *backend,
                         const struct encoding_terms *terms, struct phases *phases,
                         struct error *error)
{
    *encoder = (struct device_encoder){backend, terms, phases, .queue = QUEUE_ENCODE};
    if (terms->batch_chunks == 0)
        return true;
    encoder->queue += atomic_fetch_add(backend->encoders, 1) % ENCODE_QUEUES;
    if (!buffer_open(&encoder->host,
                     terms->landing_bytes + terms->batch_chunks * sizeof(struct encoded_extent),
                     error))
        return false;
    encoder->is_pinned = backend->pin(backend, &encoder->host, error);
    return encoder->is_pinned && backend->open_event(backend, false, &encoder->done, error) &&
           backend->open_memory(backend, &encoder->device, terms->box_bytes + terms->batch_bytes,
                                error);
}

void device_encoder_close(struct device_encoder *encoder)
{
    const struct backend *backend = encoder->backend;
    if (encoder->is_pinned) {
        backend->close_memory(backend, &encoder->device);
        backend->unpin(backend, &encoder->host);
    }
    if (encoder->done)
        backend->close_event(backend, encoder->done);
    buffer_close(&encoder->host);
}

/* Queues a copy, after the encoding of `batch` unless that is null, and waits for it. */
static bool copy_now(struct device_encoder *encoder, const struct encoding_batch *batch, void *to,
                     const void *from, size_t bytes, struct error *error)
{
    const struct backend *backend = encoder->backend;
    const enum phase phase = batch ? PHASE_ENCODE : PHASE_COPY;
    phase_begin(phase);
    spin_lock(backend->turn);
    bool ok = (!batch || backend->encode(backend, encoder->queue, batch, error)) &&
              backend->copy(backend, encoder->queue, to, from, bytes, error) &&
              backend->mark(backend, encoder->queue, encoder->done, error);
    spin_unlock(backend->turn);
    ok = ok && backend->wait(backend, encoder->done, error);
    phase_end(encoder->phases, phase);
    return ok;
}

static bool upload(struct device_encoder *encoder, const char *data, size_t bytes,
                   struct error *error)
{
    bool ok = true;
    for (size_t done = 0, piece; ok && done < bytes; done += piece) {
        piece = MIN(bytes - done, encoder->terms->landing_bytes);
        ok = copy_now(encoder, NULL, (char *)encoder->device.data + done,
                      memcpy(encoder->host.data, data + done, piece), piece, error);
    }
    return ok;
}

struct destination {
    struct grid chunks; /* of the box */
    int variable;
    struct sink *sink;
    void *writer;
};

/* Brings down as many chunks at a time as there is room for. */
static bool write_batch(struct device_encoder *encoder, const struct encoding_batch *batch,
                        const struct destination *to, struct error *error)
{
    char *landing = encoder->host.data;
    const size_t room = encoder->terms->landing_bytes;
    struct encoded_extent *extent = (struct encoded_extent *)(landing + room);
    bool ok = copy_now(encoder, batch, extent, batch->extent, batch->count * sizeof *extent, error);
    for (uint32_t i = 0, end = 0; ok && i < batch->count;) {
        const size_t start = extent[i].start;
        size_t bytes = 0;
        while (end < batch->count && bytes + extent[end].bytes <= room)
            bytes += extent[end++].bytes;
        ok = (end > i || FAIL(error, "the GPU gave a chunk of an impossible size")) &&
             copy_now(encoder, NULL, landing, (const char *)batch->stored + start, bytes, error);
        for (; ok && i < end; i++)
            ok = to->sink->write_encoded(
                to->writer,
                &(struct encoded_chunk){grid_whole_box(&to->chunks, batch->first + i),
                                        landing + (extent[i].start - start), extent[i].bytes, 0,
                                        to->variable},
                encoder->phases, error);
    }
    return ok;
}

bool device_encoder_write(struct device_encoder *encoder, const struct result_box *box,
                          struct sink *sink, void *writer, struct error *error)
{
    const struct output_format *output = sink->terms.format;
    const struct result_variable *variable = &output->variable[box->variable];
    const struct destination to = {grid_over(&box->box, &output->chunk), box->variable, sink,
                                   writer};
    const bool is_there = box->data == encoder->device.data;
    struct encoding_batch batch = {encoder->device.data, .rounding = precision_rounding(variable),
                                   .fill = variable->fill};
    find_format(output, box->variable, &batch.format);
    encoding_batch_cut(&batch, &box->box, &output->chunk);
    if (variable->is_swapped)
        bytes_swap(&batch.fill, batch.format.item_bytes, batch.format.item_bytes);
    batch.format.swapped = is_there && variable->is_swapped;
    batch.rounding.dropped = is_there ? batch.rounding.dropped : 0;
    bool ok = is_there ||
              upload(encoder, box->data, box_count(&box->box) * batch.format.item_bytes, error);
    for (; ok && batch.first < to.chunks.count; batch.first += batch.count) {
        batch.count = (uint32_t)MIN(to.chunks.count - batch.first, encoder->terms->batch_chunks);
        encoding_batch_lay_out(&batch, (char *)encoder->device.data + encoder->terms->box_bytes);
        ok = write_batch(encoder, &batch, &to, error);
    }
    return ok;
}
