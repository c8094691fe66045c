/* A stage's variables in the output file. Plain data has a fixed place there, which every rank
 * writes to directly; encoded chunks get theirs from rank 0, once their sizes are known.
 *
 * Plain data is one contiguous slab. But HDF5 needs chunks for an unlimited axis, so there it is
 * cut into several, each of which is a chunk. */
#pragma once

#include "src/core/box.h"
#include "src/core/error.h"
#include "src/format/hdf5/new_file.h"
#include "src/write/output.h"
#include "src/write/result.h"

struct placed_result {
    struct output *output;
    const struct output_format *format;
    struct grid slabs; /* unless it is chunked: the parts that are contiguous in the file */
    uint64_t *offset;  /* of each slab of each variable */
    struct new_variable *variable[MAX_VARIABLES]; /* on rank 0 */
};

/* On every rank. */
void placed_begin(struct placed_result *placed, struct output *output,
                  const struct output_format *format);
void placed_close(struct placed_result *placed);

/* Then on rank 0: makes the variables with all that describes them, and sets `offset`. */
bool placed_create(struct placed_result *placed, const struct provenance *provenance,
                   struct error *error);

/* The elements of a variable from `first` on, in row-major order, that lie at `offset` in the file.
 */
struct slab {
    uint64_t first, count, offset;
};

/* The one that holds an element. */
struct slab placed_slab(const struct placed_result *placed, int variable, uint64_t element);

#define MAX_PACKET_BYTES (4 * PAGE_BYTES)

/* For a chunked result, a packet is a list of these. */
struct chunk_entry {
    uint64_t number;         /* in the output's grid */
    uint32_t bytes, skipped; /* as in `struct stored_chunk` */
    uint64_t variable;
};

/* Otherwise it is a series of runs of data, each behind this. */
struct run_header {
    uint64_t offset, bytes;
};

/* On rank 0, for any thread. Writes the runs, or indexes the chunks and sets `*offset` to where
 * `rank` is to write them, one after another. */
bool placed_take(const struct placed_result *placed, const void *packet, size_t bytes, int rank,
                 uint64_t *offset, struct error *error);
