/* A stage's variables in the output file. Plain data has a fixed place there, which every rank
 * writes to directly; chunks that the user asked for are encoded anywhere and stored by rank 0.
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

/* A packet is a series of chunks, or of runs of plain data, each behind this. */
struct packet_header {
    uint64_t position; /* a chunk's number in the output's grid, or a run's offset in the file */
    uint32_t bytes, variable;
};

/* On rank 0. For any thread. */
bool placed_store(const struct placed_result *placed, const void *packet, size_t bytes,
                  struct error *error);
