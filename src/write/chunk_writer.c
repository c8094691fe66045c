#include "src/write/chunk_writer.h"

#include "src/core/budget.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_ENTRIES (MAX_PACKET_BYTES / sizeof(struct chunk_entry))

/* A batch of another rank than 0 costs a message each way, and on average half a page of the file.
 * Otherwise it only saves system calls, and had better stay in the cache. */
size_t chunk_writer_batch_bytes(int ranks, int workers, uint64_t budget)
{
    return MIN(ranks > 1 ? 8 * MIB : 256 * KIB, budget_share(budget, SHARE_BATCHES) / workers);
}

size_t chunk_writer_bytes(const struct output_format *format)
{
    return encoder_bytes(format) + encoder_stored_bound(format);
}

bool chunk_writer_open(struct chunk_writer *writer, struct gather *gather, size_t batch_bytes,
                       struct error *error)
{
    const struct output_format *format = gather->placed->format;
    writer->gather = gather;
    writer->wanted_bytes = batch_bytes;
    writer->entry = allocate(MAX_ENTRIES, sizeof *writer->entry);
    return encoder_open(&writer->encoder, format, error) &&
           buffer_open(&writer->batch, batch_bytes + encoder_stored_bound(format), error);
}

void chunk_writer_close(struct chunk_writer *writer)
{
    encoder_close(&writer->encoder);
    buffer_close(&writer->batch);
    free(writer->entry);
}

/* Rank 0 gives no offset once the job has failed. */
static bool write_entries(struct chunk_writer *writer, const void *data, struct phases *phases,
                          struct error *error)
{
    uint64_t offset = NO_OFFSET;
    phase_begin(PHASE_WRITE);
    const bool ok = writer->entries == 0 ||
                    (gather_send(writer->gather, writer->entry,
                                 writer->entries * sizeof *writer->entry, &offset, error) &&
                     (offset == NO_OFFSET || output_write(writer->gather->placed->output, data,
                                                          writer->bytes, offset, error)));
    phase_end(phases, PHASE_WRITE);
    writer->entries = writer->bytes = 0;
    return ok;
}

bool chunk_writer_flush(struct chunk_writer *writer, struct phases *phases, struct error *error)
{
    return write_entries(writer, writer->batch.data, phases, error);
}

static void add_entry(struct chunk_writer *writer, const struct box *chunk,
                      struct chunk_entry entry)
{
    const struct output_format *format = writer->encoder.format;
    const struct grid all = grid_over(&format->shape, &format->chunk);
    grid_locate(&all, chunk->start, &entry.number);
    writer->entry[writer->entries++] = entry;
    writer->bytes += entry.bytes;
}

static bool flush_if_full(struct chunk_writer *writer, struct phases *phases, struct error *error)
{
    return (writer->bytes <= writer->wanted_bytes && writer->entries < MAX_ENTRIES) ||
           chunk_writer_flush(writer, phases, error);
}

bool chunk_writer_encode(struct chunk_writer *writer, const struct result_box *box,
                         struct phases *phases, struct error *error)
{
    const struct grid own = grid_over(&box->box, &writer->encoder.format->chunk);
    bool ok = true;
    for (uint64_t i = 0; ok && i < own.count; i++) {
        const struct box chunk = grid_whole_box(&own, i);
        size_t bytes;
        phase_begin(PHASE_ENCODE);
        ok = encoder_run(&writer->encoder, box->variable, &chunk, &box->box, box->data,
                         (char *)writer->batch.data + writer->bytes, &bytes, error);
        phase_end(phases, PHASE_ENCODE);
        if (ok)
            add_entry(writer, &chunk, (struct chunk_entry){0, bytes, 0, box->variable});
        ok = ok && flush_if_full(writer, phases, error);
    }
    return ok;
}

/* One that would fill a batch is written from where it is. */
bool chunk_writer_copy(struct chunk_writer *writer, const struct encoded_chunk *chunk,
                       struct phases *phases, struct error *error)
{
    const bool is_large =
        chunk->bytes > MIN(writer->wanted_bytes, writer->batch.bytes - writer->bytes);
    if (is_large && !chunk_writer_flush(writer, phases, error))
        return false;
    if (!is_large)
        memcpy((char *)writer->batch.data + writer->bytes, chunk->data, chunk->bytes);
    add_entry(writer, &chunk->box,
              (struct chunk_entry){0, chunk->bytes, chunk->skipped, chunk->variable});
    return is_large ? write_entries(writer, chunk->data, phases, error)
                    : flush_if_full(writer, phases, error);
}
