/* One thread's means of reading boxes of datasets. */
#ifndef CUDIST_DATASET_READER_H
#define CUDIST_DATASET_READER_H

#include "src/core/timing.h"
#include "src/storage/dataset.h"

#include <stdatomic.h>

struct dataset_reader {
    enum dtype type;    /* of the elements in memory */
    uint64_t unwritten; /* the element where nothing was written and there is no fill value */
    atomic_bool *met_unwritten; /* to set once such an element is read, with a fill value or not */
    struct phases *phases;
    struct decoder decoder;
    struct box held;    /* the last chunk of the path READ_CHUNKS, or a box without axes */
    bool is_decoded;    /* the decoder has that chunk's elements */
    struct buffer rows; /* opened at first use, for rows of which only parts are wanted */
    uint64_t chunks_read, library_reads;
};

/* Call it before reading another dataset, or putting anything else into the decoder's buffers. */
static inline void dataset_reader_drop_chunk(struct dataset_reader *reader)
{
    reader->held = (struct box){0};
    reader->is_decoded = false;
}

/* Reads `box` into its place in `data`, which is a row-major array of `frame` in the host's byte
 * order. */
bool dataset_read(struct dataset_reader *reader, const struct dataset *dataset,
                  const struct box *box, const struct box *frame, void *data, struct error *error);

/* For metadata, on the main thread: reads a box of a dataset of any kind, as any of HDF5's types.
 */
bool dataset_read_as(const struct dataset *dataset, hid_t type, const struct box *box, void *data,
                     struct error *error);

/* Reads any selection through the library. Hold its lock. */
bool dataset_read_selection(struct dataset_reader *reader, const struct dataset *dataset,
                            hid_t in_file, hid_t in_memory, void *data, struct error *error);

#endif
