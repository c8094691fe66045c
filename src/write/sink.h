/* A sink takes the boxes of a stage's result from the workers, in any order. file_sink.h and
 * memory_sink.h make one. */
#pragma once

#include "src/core/box.h"
#include "src/core/timing.h"
#include "src/write/result.h"

/* The part of the result that a rank stores: `count` boxes of a grid over it, from `first` on. The
 * grid may have more axes than the result, of length 1. */
struct share {
    const struct grid *grid;
    uint64_t first, count;
};

/* What a sink is to expect. */
struct sink_terms {
    const struct team *team;
    const struct output_format *format;
    struct share share;
    size_t box_elements; /* the most in one box */
    size_t batch_bytes;  /* of chunks, that a writer may collect */
};

struct result_box {
    int variable;
    struct box box; /* on the result's axes, and within the rank's share */
    void *data;     /* a worker may change it on its way to the sink */
    /* For cells, if the sink `takes_absent`: a flag for each. Otherwise missing ones hold the
     * marker.
     */
    const bool *absent;
};

/* A chunk that has been through the output's filters already. */
struct encoded_chunk {
    struct box box;
    const void *data;
    uint32_t bytes, skipped; /* as in `struct stored_chunk` */
    int variable;
};

/* Each kind of sink starts with this. Only `write` and `close` are never null. */
struct sink {
    struct sink_terms terms;
    bool takes_absent;

    /* A writer is what one thread needs for the sink. Close it after a failure too. */
    bool (*open_writer)(struct sink *sink, void **writer, struct error *error);
    void (*close_writer)(void *writer);
    bool (*write)(struct sink *sink, void *writer, const struct result_box *box,
                  struct phases *phases, struct error *error);

    bool (*write_encoded)(void *writer, const struct encoded_chunk *chunk, struct phases *phases,
                          struct error *error);
    /* A writer may keep boxes until this is called. */
    bool (*flush)(void *writer, struct phases *phases, struct error *error);

    /* The main thread calls it often until every rank has finished, after a failure too, and then
     * with `discard`. */
    bool (*attend)(struct sink *sink, bool discard, struct error *error);

    /* Collective, once every box has been written. */
    void (*finish)(struct sink *sink);

    /* Frees the sink itself too. */
    void (*close)(struct sink *sink);
};
