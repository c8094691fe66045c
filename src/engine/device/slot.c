#include "src/engine/device/slot.h"

#include "src/format/io.h"

#include <stdlib.h>
#include <sys/param.h>

/* A device can copy elements forwards or backwards out of decoded chunks. Where a pick wraps round
 * an axis it decodes every chunk along that axis, which pays only if the pick takes from all of
 * them. */
static bool can_be_placed(const struct view *view, const struct box *chunk)
{
    bool can = view_keeps_order(view);
    for (int d = 0; d < view->ndim; d++) {
        const struct pick *pick = &view->pick[d];
        can &= !pick->table && llabs(pick->step) == 1 &&
               pick->period < pick->count + chunk->size[d] && pick->period < INT32_MAX;
    }
    return can;
}

const struct input *slot_takes(const struct query *query, int array, bool quickly)
{
    const struct input *input = query_input_of(query, array);
    return input && input->needs.suits_device && !query->request->stage.may_copy_chunks &&
                   can_be_placed(&query->computation->array[array].view, &input->needs.unit) &&
                   (!quickly || input->cache || input->access.index)
               ? input
               : NULL;
}

bool slot_takes_any_steps(const struct query *query, const struct context *context)
{
    bool does = context->backend->is_device && context->decode != WHERE_CPU &&
                query_region(query)->ndim > 0;
    for (int i = 0; does && i < query->computation->arrays; i++) {
        const struct view *view = &query->computation->array[i].view;
        const struct input *input = slot_takes(query, i, context->decode == WHERE_AUTO);
        const int own = view_own_axis(view, 0);
        does = own == NO_AXIS ||
               (input && input->needs.unit.size[own] == 1 && pick_is_range(&view->pick[own]));
    }
    return does;
}

/* The most chunks that a tile meets along one of the input's axes. */
static uint64_t chunks_along(const struct plan *plan, const struct pick *pick, int d, uint64_t side)
{
    const struct grid *grid =
        d != NO_AXIS && axis_in(plan->reduced, d) ? &plan->steps : &plan->kept;
    if (pick->period > 0)
        return divide_up(pick->period, side);
    const uint64_t lowest = pick->step > 0 ? pick->start : pick->start + 1 - pick->count;
    const uint64_t all = divide_up(lowest % side + pick->count, side);
    if (d == NO_AXIS || d == grid->first.ndim)
        return all;
    const uint64_t step = grid->first.size[d];
    const bool aligned =
        pick->step > 0 &&
        (pick->start + side - (grid->region.start[d] - grid->first.start[d]) % side) % side == 0 &&
        step % side == 0 && !(grid->edges && grid->uneven_axis == d);
    return MIN(aligned ? step / side : (step + side - 2) / side + 1, all);
}

static uint64_t chunks_per_tile(const struct plan *plan, const struct view *view,
                                const struct box *chunk)
{
    uint64_t count = 1;
    for (int own = 0; own < chunk->ndim; own++)
        count = saturated_product(
            count, chunks_along(plan, &view->pick[own], view->axis[own], chunk->size[own]));
    return count;
}

static size_t append(struct slot_layout *layout, size_t bytes)
{
    const size_t offset = layout->bytes;
    layout->bytes += roundup(bytes, PLACE_ALIGNMENT);
    return offset;
}

struct slot_layout slot_layout_for(const struct query *query, const struct plan *plan, bool quickly)
{
    struct slot_layout layout = {0};
    for (int i = 0; i < query->computation->arrays; i++) {
        const struct input *input = slot_takes(query, i, quickly);
        struct slot_input *own = &layout.input[i];
        if (!input)
            continue;
        const struct chunk_format *format = &input->needs.format;
        own->chunks = chunks_per_tile(plan, &query->computation->array[i].view, &input->needs.unit);
        /* A placement counts the elements of all of them in 32 bits. */
        if (own->chunks > MAX_SLOT_CHUNKS || own->chunks * format->bytes > UINT32_MAX)
            continue;
        const size_t bound = input->needs.decoder.bytes[0], largest = input->access.largest;
        own->input = input;
        own->stored = append(&layout, own->chunks * (largest > 0 ? MIN(largest, bound) : bound) +
                                          (own->chunks + 1) * sizeof(struct device_chunk));
        own->decoded = append(&layout, own->chunks * chunk_room(format));
    }
    return layout;
}

/* One input of a tile on its way up. Chunks that follow one another in the file are read together.
 */
struct filling {
    struct reader *reader;
    struct uploader *uploader;
    const struct view *view;
    const uint64_t *step_at;      /* as in `struct worker_shared` */
    const struct access *dataset; /* that is lent, or null */
    struct box last;              /* the chunk that was sent last, on that dataset's axes */
    uint64_t address, bytes;      /* in the file, and still to be read */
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
        filling->for_host = !io_read(filling->dataset->variable->file->descriptor, room, bytes,
                                     filling->address, error);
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
    struct box_reader *boxes = &filling->reader->boxes;
    const struct buffer *fetched = &boxes->decoder.scratch[0];
    const struct stored_chunk *listed = access_find_chunk(filling->dataset, chunk);
    struct stored_chunk stored = {0};
    if (listed) {
        stored = *listed;
    } else {
        box_reader_drop_chunk(boxes);
        phase_begin(PHASE_READ);
        filling->for_host = !access_fetch_chunk(filling->dataset, chunk, fetched, &stored, error);
        phase_end(boxes->phases, PHASE_READ);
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

/* Reads what is pending from the dataset that is lent, and gives that back. */
static bool leave_dataset(struct filling *filling, struct error *error)
{
    bool ok = read_pending(filling, error);
    if (filling->dataset)
        reader_give_back(filling->reader->input, filling->dataset, &filling->last);
    filling->dataset = NULL;
    return ok;
}

/* For a chunk of the input, which may lie in another file than the last. */
static bool send_from_its_dataset(struct filling *filling, const struct box *chunk, uint32_t *bytes,
                                  struct error *error)
{
    const struct access *dataset;
    struct box there;
    filling->for_host = !reader_lend_chunk(filling->reader->input, chunk, &dataset, &there);
    if (filling->for_host)
        return true;
    if (dataset == filling->dataset)
        reader_give_back(filling->reader->input, dataset, NULL);
    bool ok = dataset == filling->dataset || leave_dataset(filling, error);
    filling->dataset = dataset;
    filling->last = there;
    return ok && (filling->for_host || send_chunk(filling, &there, bytes, error));
}

static struct box chunk_at(const struct filling *filling, const struct grid *grid, uint64_t index)
{
    struct box chunk = grid_whole_box(grid, index);
    const int own = filling->step_at ? view_own_axis(filling->view, 0) : NO_AXIS;
    if (own != NO_AXIS) {
        const uint64_t origin = filling->view->pick[own].start;
        chunk.start[own] = origin + filling->step_at[chunk.start[own] - origin];
    }
    return chunk;
}

static bool fill_input(struct filling *filling, const struct slot_input *own, char *slot,
                       const struct box *tile, struct chunk_list *list, struct error *error)
{
    struct uploader *uploader = filling->uploader;
    const struct chunk_format *format = &own->input->needs.format;
    const struct grid grid = grid_over(tile, &own->input->needs.unit);
    struct device_chunk *chunks = allocate(grid.count, sizeof *chunks);
    const uint8_t *stored = (uint8_t *)slot + own->stored;
    bool ok = true;
    uploader->to = slot + own->stored;
    for (uint64_t i = 0; ok && !filling->for_host && i < grid.count; i++) {
        const struct box chunk = chunk_at(filling, &grid, i);
        chunks[i] = (struct device_chunk){
            stored, (uint8_t *)slot + own->decoded + i * chunk_room(format), 0, *format};
        ok = send_from_its_dataset(filling, &chunk, &chunks[i].stored_bytes, error);
        stored += chunks[i].stored_bytes;
    }
    /* The list goes up in the same copy as the last chunk, after zeros that align it. */
    const struct device_chunk zeros = {0};
    const size_t padding = -(uintptr_t)stored % _Alignof(struct device_chunk);
    *list = (struct chunk_list){(const struct device_chunk *)(stored + padding),
                                (uint32_t)grid.count, VERDICT_DECODED};
    filling->for_host |= !ok;
    ok = leave_dataset(filling, error) && ok &&
         (filling->for_host ||
          (uploader_copy(uploader, &zeros, padding, error) &&
           uploader_copy(uploader, chunks, grid.count * sizeof *chunks, error)));
    free(chunks);
    return ok && uploader_flush(uploader, error);
}

bool slot_fill(struct worker *worker, const struct slot_layout *layout, char *slot,
               const struct box *tile, struct chunk_list lists[MAX_ARRAYS], bool *filled,
               struct error *error)
{
    const struct computation *computation = worker->shared->query->computation;
    *filled = true;
    for (int i = 0; i < computation->arrays && *filled; i++) {
        const struct slot_input *own = &layout->input[i];
        lists[i] = (struct chunk_list){NULL, 0, VERDICT_DECODED};
        if (!own->input)
            continue;
        struct filling filling = {.reader = &worker->reader[i].reader,
                                  .uploader = &worker->workspace.uploader,
                                  .view = &computation->array[i].view,
                                  .step_at = worker->shared->step_at};
        const struct box seen = computation_source_box(computation, i, tile);
        if (!fill_input(&filling, own, slot, &seen, &lists[i], error))
            return false;
        *filled = !filling.for_host;
    }
    return true;
}

struct decoded_chunks slot_decoded(const struct slot_layout *layout, const char *slot, int array)
{
    const struct slot_input *own = &layout->input[array];
    if (!own->input)
        return (struct decoded_chunks){0};
    return (struct decoded_chunks){(const uint8_t *)slot + own->decoded, own->input->needs.format,
                                   &own->input->needs.unit};
}
