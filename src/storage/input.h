/* An array that a job reads. */
#ifndef CUDIST_INPUT_H
#define CUDIST_INPUT_H

#include "src/core/parse.h"
#include "src/storage/operand.h"
#include "src/storage/part_cache.h"

struct input_options {
    struct slice slice;
    bool raw, skip_nan;
    bool library_only; /* never take the fast path */
};

struct input {
    struct operand name;
    struct dataset dataset;
    struct parts parts;       /* of a virtual dataset */
    struct part_cache *cache; /* null for any other */
    struct encoding encoding;
    struct box region; /* what the slice leaves */
    struct sources sources;
    struct read_terms terms;
    struct read_needs needs;

    /* What was never written and has no fill value reads as `unwritten`, which is a marker unless
     * the input is raw. With `marker_is_ours` the file has no marker, and cudist chose one. */
    uint64_t unwritten;
    bool marker_is_ours;
};

/* `budget` is the rank's memory. Start from a zeroed input, and close it after a failure too. */
bool input_open(struct input *input, const char *operand, const struct input_options *options,
                size_t budget, struct error *error);
void input_close(struct input *input);

/* Gets ready to read the region, and adds what that keeps in memory to `needs`. */
void input_prepare(struct input *input);

/* True if any of the array is stored in the file at `path`, in the region or outside it, or if the
 * way to it leads through that file. */
bool input_depends_on(const struct input *input, const char *path);

/* Equal on ranks that see the same data, even through different mounts or copies. */
struct input_identity {
    uint64_t file_bytes, modified, type, sample;
    uint64_t size[MAX_NDIM];
};

struct input_identity input_identify(const struct input *input);

/* Puts FILE:DATASET in front of the error's text, and is false. */
#define FAIL_IN_INPUT(error, input)                                                                \
    FAIL_WITHIN(error, "%s:%s", (input)->name.file, (input)->name.dataset)

#endif
