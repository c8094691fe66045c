#include "src/engine/pass/store_cells.h"

#include "src/reduce/edges.h"

#include <stdlib.h>
#include <sys/param.h>

/* For `part` of cells that are stored as `box`. The caller frees them. */
static bool *find_absent(const cell_state *state, int figure, const struct box *box,
                         const struct box *part)
{
    bool *absent = allocate(box_count(part), sizeof *absent);
    for (struct runs run = runs_of(part, box, part); runs_next(&run);)
        for (size_t i = 0; i < run.length; i++)
            absent[run.to + i] = state[run.from + i] >> figure & 1;
    return absent;
}

PORTABLE void narrow_as(enum dtype type, const uint64_t *words, size_t count, void *elements,
                        size_t at)
{
    for (size_t i = 0; i < count; i++)
        element_store(type, words[i], elements, at + i);
}

/* Copies `part` from words that are stored as `box`, and cuts each down to an element of an array
 * that is stored as `outer`. */
static void narrow(const uint64_t *words, const struct box *box, const struct box *part,
                   size_t item_bytes, const struct box *outer, void *elements)
{
    for (struct runs run = runs_of(part, box, outer); runs_next(&run);) {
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
                          struct box part, size_t item_bytes, const struct box *outer,
                          void *elements)
{
    const int d = worker->shared->query->grouped;
    narrow(words, &box, &part, item_bytes, outer, elements);
    for (uint64_t group = 1; d != NO_AXIS && group < outer->size[d]; group++) {
        box.start[d]++;
        part.start[d]++;
        narrow(words + group * worker->shared->plan->tile_cells, &box, &part, item_bytes, outer,
               elements);
    }
}

bool store_histogram(struct worker *worker, const uint64_t *words, struct error *error)
{
    const struct query *query = worker->shared->query;
    memcpy(worker->shared->histogram, words, histogram_counters(query->layers) * sizeof *words);
    if (!query->request->output.path)
        return true;
    void *elements = allocate(query->layers, sizeof *words);
    for (uint64_t i = 0; i < query->layers; i++)
        element_store(query->reduction.result->type, words[FIRST_TABLE + 1 + i], elements, i);
    const bool ok =
        worker_write(worker, &(struct result_box){0, query->format.shape, elements, NULL}, error);
    free(elements);
    return ok;
}

/* A result has several figures or several layers, never both. */
bool store_cells(struct worker *worker, const struct finished *finished, size_t first,
                 const struct box *box, const struct box *part, struct error *error)
{
    const struct query *query = worker->shared->query;
    const struct box all = query_cells(query);
    const int d = query->grouped, count = MAX(query->reduction.figures, (int)query->layers);
    if (query->computation->map.kind == MAP_BINS)
        return store_histogram(worker, finished->words + first, error);
    struct box outer = *part;
    if (d != NO_AXIS)
        outer.size[d] = MIN(query_chunk_groups(query), all.start[d] + all.size[d] - part->start[d]);
    for (int i = 0, together; i < count; i += together) {
        const int figure = query->layers > 0 ? 0 : i;
        const uint64_t *words = finished->words + i * finished->stride + first;
        together = MIN((int)query_chunk_layers(query), count - i);

        const size_t item = dtype_size(query->reduction.result[figure].type);
        struct box written = query_result_box(query, &outer, i);
        if (query->layers > 0)
            written.size[0] = together;
        phase_begin(PHASE_ENCODE);
        for (int k = 0; k < together; k++)
            narrow_groups(worker, words + k * finished->stride, *box, *part, item, &outer,
                          (char *)worker->stored.data + k * box_count(&outer) * item);
        phase_end(&worker->phases, PHASE_ENCODE);
        bool *absent = worker->shared->sink->takes_absent
                           ? find_absent(finished->state + first, figure, box, part)
                           : NULL;
        const bool ok = worker_write(
            worker, &(struct result_box){figure, written, worker->stored.data, absent}, error);
        free(absent);
        if (!ok)
            return false;
    }
    return true;
}
