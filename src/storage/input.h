/* An array that a job reads. */
#ifndef CUDIST_INPUT_H
#define CUDIST_INPUT_H

#include "src/storage/conventions.h"
#include "src/storage/operand.h"
#include "src/storage/part_cache.h"
#include "src/storage/times.h"

enum overlap { OVERLAP_REFUSED, OVERLAP_FIRST, OVERLAP_LAST, OVERLAP_COUNT };

extern const char *const overlap_names[OVERLAP_COUNT]; /* the first has none */

struct input_options {
    bool raw, skip_nan, valid_range;
    bool library_only;                /* never take the fast path */
    struct attribute_numbers markers; /* beyond those of the file */

    /* For a series: the axis that joins its files, or the name of a new one. Both may be null. */
    const char *join, *stack;
    enum overlap overlap;
};

/* What an input of several files has beyond its parts. So has a variable that is padded. */
struct series {
    struct member *member;
    size_t members;
    bool stacked;   /* along a new first axis */
    bool has_times; /* the input's `times` are those of all the files */
    bool has_gaps;  /* a variable is shorter than its dimension, and the rest is missing */
    char *warning;  /* or null */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a job has few, so order is by topic. */
struct input {
    struct operand name;
    char *path;             /* of the dataset, without any field */
    struct dataset dataset; /* of a series, the first */
    struct box shape;
    char *axis_name[MAX_NDIM]; /* each may be null */
    char *units;               /* of the values, or null */
    struct valid_range valid;
    struct times times; /* see input_times */
    const struct input_options *options;

    struct series *series;    /* or null */
    struct parts parts;       /* of a series or a virtual dataset */
    struct part_cache *cache; /* null for any other */
    struct sources sources;
    struct read_terms terms;

    /* Set by input_survey. */
    struct box region;
    struct read_needs needs;
    struct encoding encoding; /* of the elements that a reader gives */

    /* Where parts differ in type or markers, the reader converts them all to `encoding`. `stated`
     * is then the type that holds all their values, with the first part's markers. Otherwise the
     * two are equal. */
    bool converts;
    struct encoding stated;

    /* Where parts differ in packing, `encoding` has none, and reader_read_packing gives it. */
    bool packing_varies;

    /* What was never written and has no fill value reads as `unwritten`, which is a marker unless
     * the input is raw. With `marker_is_ours` the file has no marker, and cudist chose one. */
    uint64_t unwritten;
    bool marker_is_ours;
};

/* How a variable was asked for. One that was found by its name in a series, and does not lie along
 * the axis that joins the files, is taken from the first. */
struct input_request {
    const struct file_set *files;
    const char *dataset; /* null for the only one */
    bool by_name;
    const struct input_options *options;
    size_t budget; /* the rank's memory */
};

/* Collective. Finds the shape. Start from a zeroed input, and close it after a failure too. */
bool input_open(struct input *input, const struct team *team, const struct input_request *request,
                struct error *error);
void input_close(struct input *input);

/* Finds the encoding of a region, and what reading it takes. */
bool input_survey(struct input *input, const struct box *region, struct error *error);

/* Gets ready to read the region, and adds what that keeps in memory to `needs`. It may take
 * `index_limit` for the places of chunks. */
void input_prepare(struct input *input, size_t index_limit);

/* The axes that stand before those of the dataset. */
static inline int input_new_axes(const struct input *input)
{
    return input->series && input->series->stacked;
}

/* True for its name or its label. */
bool input_axis_is_called(const struct input *input, int axis, const char *name);

/* True for a dimension that netCDF's tools would append along. */
bool input_axis_is_unlimited(const struct input *input, int axis);

/* Reads `times`, with their axis as the input's, unless it has done so. `*has` is false if no axis
 * has any. */
bool input_times(struct input *input, bool *has, struct error *error);

/* False too if they cannot be read. */
bool input_has_times_along(struct input *input, int axis);

/* For an input that has times: true for any name of them or of their axis. */
bool input_times_are_called(const struct input *input, const char *word);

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
