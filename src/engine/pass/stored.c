#include "src/engine/pass/stored.h"

/* The chunk that the input has in the same place, unless that holds more or less than the output's
 * would. It may be longer than the array only where the input ends too. */
static bool find_source(const struct query *query, const struct box *chunk, const struct box *part,
                        struct box *source)
{
    const struct use *use = query->domain.use;
    bool fits = true;
    *source = *chunk;
    for (int d = 0; d < chunk->ndim; d++) {
        const struct pick *pick = &use->view.pick[d];
        source->start[d] += pick->start;
        fits &=
            pick_is_range(pick) && (part->size[d] == chunk->size[d] ||
                                    source->start[d] + part->size[d] == use->input->shape.size[d]);
    }
    return fits;
}

static bool is_stored_alike(const struct output_format *format, const struct layout *layout,
                            const struct box *chunk, const struct box *there)
{
    const struct result_variable *variable = format->variable;
    bool alike = layout->storage == STORAGE_CHUNKED && layout->standard_type &&
                 !layout->raw_edges && layout->type == variable->encoding.type &&
                 layout->swapped == variable->is_swapped && layout->fill == variable->fill &&
                 box_congruent(&layout->chunk, chunk) &&
                 filters_equal(&variable->filters, layout->filter, layout->filters);
    for (int d = 0; alike && d < there->ndim; d++)
        alike = there->start[d] % layout->chunk.size[d] == 0;
    return alike;
}

/* Sets `*is_done` unless the chunk has to be computed. One that was never written stays so, where
 * the index is known to be sound: the copy has checked that of a single file. */
static bool copy_from(struct worker *worker, const struct access *dataset, const struct box *chunk,
                      const struct box *there, bool *is_done, struct error *error)
{
    struct stored_chunk stored;
    phase_begin(PHASE_READ);
    const bool ok = access_fetch_chunk(dataset, there, &worker->fetched, &stored, error);
    phase_end(&worker->phases, PHASE_READ);
    if (!ok)
        return query_blame_inputs(worker->shared->query, error);
    const bool can_tell =
        dataset->index || dataset == &worker->shared->query->domain.use->input->access;
    *is_done = stored.bytes > 0 ||
               (can_tell && dataset->variable->file->format->chunks->stored_bytes(dataset->variable,
                                                                                  there) == 0);
    worker->copied_chunks += stored.bytes > 0;
    return stored.bytes == 0 || worker->shared->sink->write_encoded(
                                    worker->writer,
                                    &(struct encoded_chunk){*chunk, worker->fetched.data,
                                                            stored.bytes, stored.skipped, 0},
                                    &worker->phases, error);
}

static bool take_chunk(struct worker *worker, const struct box *chunk, const struct box *tile,
                       struct error *error)
{
    const struct query *query = worker->shared->query;
    const struct input *input = query->domain.use->input;
    const struct box part = box_intersect(chunk, tile);
    const struct access *dataset;
    struct box source, there;
    bool ok = true, is_done = false;
    if (find_source(query, chunk, &part, &source) &&
        reader_lend_chunk(input, &source, &dataset, &there)) {
        ok = !is_stored_alike(&query->format, &dataset->variable->layout, chunk, &there) ||
             copy_from(worker, dataset, chunk, &there, &is_done, error);
        reader_give_back(input, dataset, is_done ? &there : NULL);
    }
    if (!ok || is_done) {
        worker->shared->bytes_done += box_count(&part) * output_item_bytes(&query->format);
        return ok;
    }
    struct box in_region = part;
    for (int d = 0; d < part.ndim; d++)
        in_region.start[d] += query_region(query)->start[d];
    return worker_total(worker, &in_region, error);
}

bool pass_stored_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct query *query = worker->shared->query;
    const struct box in_region = plan_tile(worker->shared->plan, index, 0),
                     tile = query_result_box(query, &in_region, 0);
    const struct grid chunks = grid_over(&tile, &query->format.chunk);
    bool ok = true;
    (void)context;
    for (uint64_t i = 0; ok && i < chunks.count; i++) {
        const struct box chunk = grid_whole_box(&chunks, i);
        ok = take_chunk(worker, &chunk, &tile, error);
    }
    return ok;
}
