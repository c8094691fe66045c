#include "src/write/memory_sink.h"

#include "src/cluster/reducing.h"

#include <stdlib.h>

/* A cell is zero on every rank but the one that writes it. */
struct memory_sink {
    struct sink base;
    struct kept_cell cell[];
};

static uint64_t count_cells(const struct output_format *format)
{
    return box_count(&format->shape) * format->variables;
}

static bool keep_box(struct sink *sink, void *writer, const struct result_box *box,
                     struct phases *phases, struct error *error)
{
    const struct output_format *format = sink->terms.format;
    const struct encoding *encoding = &format->variable[box->variable].encoding;
    struct kept_cell *cell =
        ((struct memory_sink *)sink)->cell + box->variable * box_count(&format->shape);
    (void)writer, (void)phases, (void)error;
    for (struct runs run = runs_of(&box->box, &box->box, &format->shape); runs_next(&run);)
        for (uint64_t i = 0; i < run.length; i++) {
            const uint64_t bits = element_load(encoding->type, box->data, run.from + i);
            cell[run.to + i] = (struct kept_cell){
                bits, box->absent ? box->absent[run.from + i] : element_is_missing(encoding, bits)};
        }
    return true;
}

static void bring_to_rank_0(struct sink *sink)
{
    team_reduce(sink->terms.team, (int64_t *)((struct memory_sink *)sink)->cell,
                count_cells(sink->terms.format) * (sizeof(struct kept_cell) / sizeof(int64_t)),
                BY_OR);
}

static void close_sink(struct sink *sink)
{
    free(sink);
}

struct sink *memory_sink_open(const struct sink_terms *terms)
{
    struct memory_sink *sink =
        allocate(1, sizeof *sink + count_cells(terms->format) * sizeof *sink->cell);
    sink->base = (struct sink){*terms, .takes_absent = true, .write = keep_box,
                               .finish = bring_to_rank_0, .close = close_sink};
    return &sink->base;
}

const struct kept_cell *memory_sink_cells(const struct sink *sink)
{
    return ((const struct memory_sink *)sink)->cell;
}
