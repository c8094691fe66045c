/* The shape of an output's chunks. */
#pragma once

#include "src/cf/role.h"
#include "src/core/box.h"
#include "src/core/error.h"
#include "src/core/memory.h"
#include "src/core/text.h"

#define USUAL_CHUNK_BYTES MIB
#define MAX_OUTPUT_CHUNK_BYTES GIB

/* What --chunks asks for. Zeroed, it asks for nothing. */
struct chunk_request {
    enum { CHUNKS_AS_USUAL, CHUNKS_BY_SHAPE, CHUNKS_BY_NAME, CHUNKS_BY_SIZE } kind;
    struct box sides; /* in order, or for each name; UINT64_MAX for a whole axis */
    struct phrase name[MAX_NDIM];
    uint64_t bytes;
};

/* Takes "256x256", "time=-1,lat=32" or "4M". */
bool chunking_parse(const char *text, struct chunk_request *request, struct error *error);

/* An array that is to be cut into chunks. */
struct chunked_array {
    struct box shape;
    size_t item_bytes;
    const char *name[MAX_NDIM]; /* each may be null */
    enum role role[MAX_NDIM];
};

/* Whole rows of even length, with at most so many bytes unless one element has more. */
struct box chunking_of_rows(const struct chunked_array *array, uint64_t bytes);

/* Changes `*chunk`, which comes as what it would be otherwise, and cuts it to the array. Gives a
 * bit for each of the request's sides that it has used, and all bits for a size. A shape with
 * another number of axes than the array is not used. */
axis_mask chunking_apply(const struct chunk_request *request, const struct chunked_array *array,
                         struct box *chunk);

/* Fails if a name of the request is not among those that were `used`. */
bool chunking_check_names(const struct chunk_request *request, axis_mask used, struct error *error);
bool chunking_check_size(const struct box *chunk, size_t item_bytes, struct error *error);
