/* One thread's means of reading boxes of variables. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/timing.h"
#include "src/format/access.h"

#include <stdatomic.h>

struct box_reader {
    enum dtype type;    /* of the elements in memory */
    uint64_t unwritten; /* the element where nothing was written and there is no fill value */
    atomic_bool *met_unwritten; /* to set once such an element is read, with a fill value or not */
    struct phases *phases;
    struct decoder decoder;
    struct box held; /* the last chunk of the path READ_CHUNKS, or a box without axes */
    bool is_decoded; /* the decoder has that chunk's elements */
    uint64_t chunks_read, format_reads;
};

/* Call it before reading another variable, or putting anything else into the decoder's buffers. */
static inline void box_reader_drop_chunk(struct box_reader *reader)
{
    reader->held = (struct box){0};
    reader->is_decoded = false;
}

/* Reads `box` into its place in an array that is stored as `outer`, in the host's byte order. */
bool box_read(struct box_reader *reader, const struct access *access, const struct box *box,
              const struct box *outer, void *data, struct error *error);
