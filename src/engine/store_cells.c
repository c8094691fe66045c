#include "src/engine/store_cells.h"

#include <sys/param.h>

/* For cells that are stored as `box`. */
static void keep_for_printing(const struct query *query, const uint64_t *words,
                              const cell_state *state, int figure, const struct box *box,
                              const struct box *part, struct printed_cell *printed)
{
    const struct box all = query_cells(query);
    for (struct runs run = runs_of(part, box, &all); runs_next(&run);)
        for (size_t i = 0, cell = run.from; i < run.length; i++, cell++)
            printed[run.to + i] = (struct printed_cell){words[cell], state[cell] >> figure & 1};
}

PORTABLE void narrow_as(enum dtype type, const uint64_t *words, size_t count, void *elements,
                        size_t at)
{
    for (size_t i = 0; i < count; i++)
        element_store(type, words[i], elements, at + i);
}

/* Copies `part` from words that are stored as `box`, and cuts each down to an element of an array
 * that is stored as `frame`. */
static void narrow(const uint64_t *words, const struct box *box, const struct box *part,
                   size_t item_bytes, const struct box *frame, void *elements)
{
    for (struct runs run = runs_of(part, box, frame); runs_next(&run);) {
        if (item_bytes == 8)
            narrow_as(DTYPE_UINT64, words + run.from, run.length, elements, run.to);
        else if (item_bytes == 4)
            narrow_as(DTYPE_UINT32, words + run.from, run.length, elements, run.to);
        else if (item_bytes == 2)
            narrow_as(DTYPE_UINT16, words + run.from, run.length, elements, run.to);
        else
            narrow_as(DTYPE_UINT8, words + run.from, run.length, elements, run.to);
    }
}

/* Each group's cells are a run of their own, so the groups of one chunk are put together here. */
static void narrow_groups(const struct worker *worker, const uint64_t *words, struct box box,
                          struct box part, size_t item_bytes, const struct box *frame,
                          void *elements)
{
    const int d = worker->shared->query->grouped;
    narrow(words, &box, &part, item_bytes, frame, elements);
    for (uint64_t group = 1; d != NO_AXIS && group < frame->size[d]; group++) {
        box.start[d]++;
        part.start[d]++;
        narrow(words + group * worker->shared->plan->tile_cells, &box, &part, item_bytes, frame,
               elements);
    }
}

/* A result has several figures or several layers, never both. */
bool store_cells(struct worker *worker, const struct finished *finished, size_t first,
                 const struct box *box, const struct box *part, struct error *error)
{
    const struct query *query = worker->shared->query;
    const struct box all = query_cells(query);
    const int d = query->grouped, count = MAX(query->reduction.figures, (int)query->layers);
    struct box frame = *part;
    if (d != NO_AXIS)
        frame.size[d] = MIN(query_chunk_groups(query), all.start[d] + all.size[d] - part->start[d]);
    for (int i = 0, together; i < count; i += together) {
        const int figure = query->layers > 0 ? 0 : i;
        const uint64_t *words = finished->words + i * finished->stride + first;
        together = MIN((int)query_chunk_layers(query), count - i);
        if (!query->request->output) {
            keep_for_printing(query, words, finished->state + first, figure, box, part,
                              worker->shared->printed + i * box_count(&all));
            continue;
        }
        const size_t item = dtype_size(query->reduction.result[figure].type);
        struct box written = query_result_box(query, &frame, i);
        if (query->layers > 0)
            written.size[0] = together;
        phase_begin(PHASE_ENCODE);
        for (int k = 0; k < together; k++)
            narrow_groups(worker, words + k * finished->stride, *box, *part, item, &frame,
                          (char *)worker->stored.data + k * box_count(&frame) * item);
        phase_end(&worker->phases, PHASE_ENCODE);
        if (!worker_write(worker, figure, &written, worker->stored.data, error))
            return false;
    }
    return true;
}
