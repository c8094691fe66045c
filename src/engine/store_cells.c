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

/* Copies `part` from words that are stored as `box`, and cuts each down to an element. */
static void narrow(const uint64_t *words, const struct box *box, const struct box *part,
                   size_t item_bytes, void *elements)
{
    for (struct runs run = runs_of(part, box, part); runs_next(&run);) {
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

/* A result has several figures or several layers, never both. */
bool store_cells(struct worker *worker, const struct finished *finished, size_t first,
                 const struct box *box, const struct box *part, struct error *error)
{
    const struct query *query = worker->shared->query;
    const struct box all = query_cells(query);
    for (int i = 0; i < MAX(query->reduction.figures, (int)query->layers); i++) {
        const int figure = query->layers > 0 ? 0 : i;
        const uint64_t *words = finished->words + i * finished->stride + first;
        if (!query->request->output) {
            keep_for_printing(query, words, finished->state + first, figure, box, part,
                              worker->shared->printed + i * box_count(&all));
            continue;
        }
        const struct box written = query_result_box(query, part, i);
        phase_begin(PHASE_ENCODE);
        narrow(words, box, part, dtype_size(query->reduction.result[figure].type),
               worker->stored.data);
        phase_end(&worker->phases, PHASE_ENCODE);
        if (!worker_write(worker, figure, &written, worker->stored.data, error))
            return false;
    }
    return true;
}
