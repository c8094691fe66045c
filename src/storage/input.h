/* A dataset that a job reads. */
#ifndef CUDIST_INPUT_H
#define CUDIST_INPUT_H

#include "src/core/parse.h"
#include "src/storage/chunks.h"
#include "src/storage/operand.h"
#include "src/storage/sources.h"

struct input_options {
    struct slice slice;
    bool raw, skip_nan;
    bool library_only; /* never take the fast path */
};

enum read_path {
    READ_LIBRARY,    /* H5Dread */
    READ_CONTIGUOUS, /* pread */
    READ_CHUNKS,     /* stored chunks, decoded by cudist */
};

struct input {
    struct operand name;
    hid_t dataset;
    struct layout layout;
    struct encoding encoding;
    struct box region; /* what the slice leaves */
    struct sources sources;
    int descriptor; /* the library's own, for the file that holds the dataset */

    /* Set by input_prepare. */
    enum read_path path;
    hid_t memory_type;
    uint64_t offset; /* of contiguous data */
    struct chunks chunks;
    struct box unit; /* the chunk, if reading part of one costs as much as all of it; or rank 0 */
    size_t shared_bytes; /* the memory that reading takes once per rank */
    size_t reader_bytes; /* and once per reader */
};

/* Start from a zeroed input, and close it after a failure too. */
bool input_open(struct input *input, const char *operand, const struct input_options *options,
                struct error *error);
void input_close(struct input *input);

/* Chooses how to read the region within a memory budget. */
void input_prepare(struct input *input, const struct input_options *options, size_t budget);

/* "fast" or "H5Dread" */
const char *input_path_name(const struct input *input);

/* Equal on ranks that see the same data, even through different mounts or copies. */
struct input_identity {
    uint64_t file_bytes, modified, type, sample;
    uint64_t size[MAX_RANK];
};

struct input_identity input_identify(const struct input *input);

/* Puts FILE:DATASET in front of the error's text, and is false. */
#define FAIL_IN_INPUT(error, input)                                                                \
    FAIL_WITHIN(error, "%s:%s", (input)->name.file, (input)->name.dataset)

#endif
