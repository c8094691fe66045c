/* Reading boxes of an array that lies in a file in row-major order: a whole variable, a record, or
 * a chunk without filters. For any thread. */
#pragma once

#include "src/core/box.h"
#include "src/core/memory.h"
#include "src/format/format.h"

/* A call to pread costs about as much as copying this many bytes. */
#define CALL_BYTES (4 * KIB)
/* Where gaps are read too, so much is read at a time. */
#define ROWS_BYTES (128 * KIB)

struct extent {
    const struct box *box;
    uint64_t offset;
};

/* Reads `box` into its place in an array that is stored as `outer`, in the host's byte order. */
bool extent_read(const struct variable *variable, struct extent extent, const struct box *box,
                 const struct box *outer, char *data, struct error *error);
