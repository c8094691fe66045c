/* Fetching chunks as they are stored. */
#ifndef CUDIST_CHUNKS_H
#define CUDIST_CHUNKS_H

#include "src/core/memory.h"
#include "src/storage/layout.h"

struct stored_chunk {
    uint64_t address;
    uint32_t bytes;   /* 0 if the chunk was never written, or only H5Dread can tell */
    uint32_t skipped; /* a bit for each filter that was not applied */
};

struct chunks {
    hid_t dataset;
    int descriptor;
    const struct layout *layout;
    struct grid grid;           /* the chunks that the job reads */
    struct stored_chunk *index; /* one for each, where the library's list can be trusted */
    size_t largest;             /* the most bytes that one in the index takes; 0 without an index */
};

/* Makes an index if it takes at most `index_limit` bytes. With one, threads read chunks at the
 * same time; without, they take turns in the library. */
void chunks_open(struct chunks *chunks, hid_t dataset, int descriptor, const struct layout *layout,
                 const struct box *region, size_t index_limit);
void chunks_close(struct chunks *chunks);

size_t chunks_index_bytes(const struct chunks *chunks);

/* True if chunks_open will make an index, unless the library's list turns out to be wrong. */
bool chunks_can_index(hid_t dataset, const struct layout *layout, const struct box *region,
                      size_t index_limit);

/* The most that one of the chunks in `region` takes in the file. It asks about each. */
size_t chunks_largest(hid_t dataset, const struct layout *layout, const struct box *region);

/* The entry in the index, or null if there is none. */
const struct stored_chunk *chunks_find(const struct chunks *chunks, const struct box *chunk);

/* Reads a whole chunk into `data`, unless it leaves `stored->bytes` 0. For any thread. */
bool chunks_fetch(const struct chunks *chunks, const struct box *chunk, const struct buffer *data,
                  struct stored_chunk *stored, struct error *error);

#endif
