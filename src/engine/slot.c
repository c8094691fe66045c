#include "src/engine/slot.h"

#include "src/storage/io.h"

#include <stdlib.h>
#include <sys/param.h>

enum { ALIGNMENT = 256 };

bool slot_takes(const struct input *input, bool quickly, struct chunk_format *format)
{
    const struct dataset *dataset = &input->dataset;
    return !input->cache && !input->marker_is_ours && dataset->path == READ_CHUNKS &&
           (!quickly || dataset->chunks.index.data) && decoder_format(&dataset->layout, format);
}

/* The most chunks that one of a grid's boxes meets along an axis. */
static uint64_t chunks_along(const struct grid *grid, int d, uint64_t side)
{
    const uint64_t step = grid->first.size[d], start = grid->region.start[d];
    const bool aligned = grid->first.start[d] % side == 0 && step % side == 0;
    return MIN(aligned ? step / side : (step + side - 2) / side + 1,
               divide_up(start % side + grid->region.size[d], side));
}

static uint64_t chunks_per_tile(const struct plan *plan, const struct box *chunk)
{
    uint64_t count = 1;
    for (int d = 0; d < chunk->ndim; d++)
        count = saturated_product(
            count, chunks_along(axis_in(plan->reduced, d) ? &plan->steps : &plan->kept, d,
                                chunk->size[d]));
    return count;
}

static size_t append(struct slot_layout *layout, size_t bytes)
{
    const size_t offset = layout->bytes;
    layout->bytes += roundup(bytes, ALIGNMENT);
    return offset;
}

struct slot_layout slot_layout_for(const struct query *query, const struct plan *plan, bool quickly)
{
    struct slot_layout layout = {0};
    for (int i = 0; i < query->request->operation.inputs; i++) {
        const struct input *input = &query->input[i];
        struct slot_input *own = &layout.input[i];
        if (!slot_takes(input, quickly, &own->format))
            continue;
        own->chunks = chunks_per_tile(plan, &input->dataset.layout.chunk);
        /* A placement counts the elements of all of them in 32 bits. */
        if (own->chunks > MAX_SLOT_CHUNKS || own->chunks * own->format.bytes > UINT32_MAX)
            continue;
        const size_t bound = input->needs.decoder.bytes[0], largest = input->dataset.chunks.largest;
        own->input = input;
        own->stored = append(&layout, own->chunks * (largest > 0 ? MIN(largest, bound) : bound) +
                                          (own->chunks + 1) * sizeof(struct device_chunk));
        own->decoded = append(&layout, own->chunks * chunk_room(&own->format));
    }
    return layout;
}

/* One input of a tile on its way up. Chunks that follow one another in the file are read together.
 */
struct filling {
    struct reader *reader;
    struct uploader *uploader;
    const struct chunks *chunks;
    uint64_t address, bytes; /* in the file, and still to be read */
    bool for_host;
};

/* A read that fails is left for the host's decoding to repeat and explain. */
static bool read_pending(struct filling *filling, struct error *error)
{
    while (filling->bytes > 0 && !filling->for_host) {
        char *room;
        size_t bytes;
        if (!uploader_room(filling->uploader, &room, &bytes, error))
            return false;
        bytes = MIN(bytes, filling->bytes);
        phase_begin(PHASE_READ);
        filling->for_host =
            !io_read(filling->chunks->descriptor, room, bytes, filling->address, error);
        phase_end(filling->uploader->phases, PHASE_READ);
        filling->address += bytes;
        filling->bytes -= bytes;
        if (!uploader_advance(filling->uploader, bytes, error))
            return false;
    }
    return true;
}

/* Sets `*bytes` to the chunk's stored size. Without an index it comes through the reader's decoder.
 */
static bool send_chunk(struct filling *filling, const struct box *chunk, uint32_t *bytes,
                       struct error *error)
{
    struct dataset_reader *datasets = &filling->reader->datasets;
    const struct buffer *fetched = &datasets->decoder.scratch[0];
    const struct stored_chunk *listed = chunks_find(filling->chunks, chunk);
    struct stored_chunk stored = {0};
    if (listed) {
        stored = *listed;
    } else {
        datasets->holds_chunk = false;
        phase_begin(PHASE_READ);
        filling->for_host = !chunks_fetch(filling->chunks, chunk, fetched, &stored, error);
        phase_end(datasets->phases, PHASE_READ);
    }
    *bytes = stored.bytes;
    filling->for_host |= stored.bytes == 0 || stored.bytes > fetched->bytes || stored.skipped != 0;
    if (filling->for_host)
        return true;
    if (!listed)
        return uploader_copy(filling->uploader, fetched->data, stored.bytes, error);
    if (stored.address != filling->address + filling->bytes) {
        if (!read_pending(filling, error))
            return false;
        filling->address = stored.address;
    }
    filling->bytes += stored.bytes;
    return true;
}

static bool fill_input(struct filling *filling, const struct slot_input *own, char *slot,
                       const struct box *tile, struct chunk_list *list, struct error *error)
{
    struct uploader *uploader = filling->uploader;
    const struct grid grid = grid_over(tile, &filling->chunks->layout->chunk);
    struct device_chunk *chunks = allocate(grid.count, sizeof *chunks);
    const uint8_t *stored = (uint8_t *)slot + own->stored;
    bool ok = true;
    uploader->to = slot + own->stored;
    for (uint64_t i = 0; ok && !filling->for_host && i < grid.count; i++) {
        const struct box chunk = grid_whole_box(&grid, i);
        chunks[i] = (struct device_chunk){
            stored, (uint8_t *)slot + own->decoded + i * chunk_room(&own->format), 0, own->format};
        ok = send_chunk(filling, &chunk, &chunks[i].stored_bytes, error);
        stored += chunks[i].stored_bytes;
    }
    /* The list goes up in the same copy as the last chunk, after zeros that align it. */
    const struct device_chunk zeros = {0};
    const size_t padding = -(uintptr_t)stored % _Alignof(struct device_chunk);
    *list = (struct chunk_list){(const struct device_chunk *)(stored + padding),
                                (uint32_t)grid.count, VERDICT_DECODED};
    ok = ok && read_pending(filling, error) &&
         (filling->for_host ||
          (uploader_copy(uploader, &zeros, padding, error) &&
           uploader_copy(uploader, chunks, grid.count * sizeof *chunks, error)));
    free(chunks);
    return ok && uploader_flush(uploader, error);
}

bool slot_fill(struct worker *worker, const struct slot_layout *layout, char *slot,
               const struct box *tile, struct chunk_list lists[2], bool *filled,
               struct error *error)
{
    *filled = true;
    for (int i = 0; i < 2 && *filled; i++) {
        const struct slot_input *own = &layout->input[i];
        lists[i] = (struct chunk_list){NULL, 0, VERDICT_DECODED};
        if (!own->input)
            continue;
        struct filling filling = {.reader = &worker->reader[i],
                                  .uploader = &worker->workspace.uploader[i],
                                  .chunks = &own->input->dataset.chunks};
        if (!fill_input(&filling, own, slot, tile, &lists[i], error))
            return false;
        *filled = !filling.for_host;
    }
    return true;
}

struct decoded_chunks slot_decoded(const struct slot_layout *layout, const char *slot, int input)
{
    const struct slot_input *own = &layout->input[input];
    if (!own->input)
        return (struct decoded_chunks){0};
    return (struct decoded_chunks){(const uint8_t *)slot + own->decoded, own->format,
                                   &own->input->dataset.layout.chunk};
}
