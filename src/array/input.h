/* An array that a job reads: one variable, or a series of them. opening.h opens it. */
#pragma once

#include "src/array/members.h"
#include "src/array/operand.h"
#include "src/array/part_cache.h"
#include "src/cf/calendar.h"
#include "src/cf/conventions.h"
#include "src/cf/role.h"
#include "src/cf/times.h"
#include "src/core/box.h"
#include "src/format/access.h"
#include "src/format/axes.h"
#include "src/format/dependencies.h"
#include "src/format/format.h"
#include "src/format/layout.h"
#include "src/format/mapping.h"

#include <stdatomic.h>

enum overlap { OVERLAP_REFUSED, OVERLAP_FIRST, OVERLAP_LAST, OVERLAP_COUNT };

extern const char *const overlap_names[OVERLAP_COUNT]; /* the first has none */

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a job has few, so order is by topic. */
struct input_options {
    bool raw, skip_nan, skip_absent;
    bool library_only;       /* never take the fast path */
    bool keeps_elements;     /* the job moves their bits, and takes none for missing or packed */
    bool has_absolute_paths; /* the process may change its folder while they are open */

    /* These are for the inputs of a job's values, and not for those of its mask or its weights. */
    struct user_markers markers; /* beyond those of the file */
    enum {
        RANGE_USUAL,  /* the file's, except for flags */
        RANGE_STATED, /* the file's */
        RANGE_GIVEN,  /* `range` */
        RANGE_OFF,    /* for every input */
        RANGE_OFF_FOR_VALUES,
    } valid_range;
    struct valid_range range;

    /* Null, or the axes that are paired as they lie, with commas between. Empty for all. */
    const char *by_position;

    /* Unless this is null, the times of that name are moved. */
    const char *shift_text; /* as in "time=-1h" */
    struct time_shift shift;

    /* For a series: the axis that joins its files, or the name of a new one. Both may be null. */
    const char *join, *stack;
    enum overlap overlap;
};

/* Stacked files may cover different periods. The array then has the first file's time axis, of
 * which only the part that all of them have may be read. */
struct shared_times {
    bool are_partial;
    instant first, last;   /* of that part */
    instant before, after; /* the nearest times that only some have */
};

/* What an input of several files has beyond its parts. So has a variable that is padded. */
struct series {
    struct member *member;
    size_t members;
    bool stacked;          /* along a new first axis */
    bool has_times;        /* the input's `times` are those of all the files */
    bool by_time;          /* the files are in order of time, and not as they are listed */
    char *first_time_path; /* with times: their variable in the first file that is listed */
    struct shared_times shared;
    bool has_gaps; /* a variable is shorter than its dimension, and the rest is missing */
    char *warning; /* or null */
    struct text_list varying; /* the paths of scalar coordinates that differ among the files */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a job has few, so order is by topic. */
struct input {
    struct operand name;
    struct members members;
    char *path;       /* of the first dataset, without any field */
    bool by_name;     /* an expression or --vars has named it */
    bool is_one_copy; /* of what all its files have alike */
    bool is_value;    /* the caller sets this before the survey; see `struct input_options` */
    char *field;      /* of a compound, or null */
    struct variable *variable; /* of a series, the first */
    struct box shape;
    char *axis_name[MAX_NDIM]; /* each may be null */
    const char *units;         /* of the values, or null */
    struct times times;        /* see input_times */
    bool lacks_times;          /* they have been looked for */
    bool is_nexus;
    long double saturation; /* of the first dataset's detector, or infinity */
    const struct input_options *options;

    struct series *series;    /* or null */
    struct parts parts;       /* of a series or a virtual dataset */
    struct part_cache *cache; /* null for any other */
    struct access access;     /* and only for those */
    struct dependencies dependencies;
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

    /* Where parts differ in packing, `encoding` has none, and reader_read_constants gives it. So it
     * does their valid ranges, where those differ. */
    bool packing_varies, range_varies;
    struct valid_range valid; /* of its elements */
    unsigned markers_met;     /* a bit for each of the user's markers that an element can equal */
    uint64_t unmapped; /* elements of a virtual dataset's region that no source has, at least */

    /* Set by any reader that meets a part which was never written. */
    atomic_bool *met_unwritten;

    /* What was never written and has no fill value reads as `unwritten`, which is a marker unless
     * the input is raw. With `marker_is_ours` the file has no marker, and cudist chose one. */
    uint64_t unwritten;
    bool marker_is_ours;
};

static inline bool input_is_virtual(const struct input *input)
{
    return !input->series && input->variable->layout.storage == STORAGE_VIRTUAL;
}

/* How to open one of its members. The caller frees the mapping's file and dataset. */
struct mapping input_mapping(const struct input *input, size_t number, const struct member *member);

/* The axes that stand before those of the dataset. */
static inline int input_new_axes(const struct input *input)
{
    return input->series && input->series->stacked;
}

/* True too for cudist's own outputs with dimensions, which lack the marks of netCDF's library. */
bool input_is_netcdf(const struct input *input);

/* True for its name or its label. */
bool input_axis_is_called(const struct input *input, int axis, const char *name);

/* True if --by-position covers the axis, by its name or its role. */
bool input_axis_is_by_position(const struct input *input, int axis, enum role role);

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

bool input_identify(const struct input *input, struct input_identity *identity,
                    struct error *error);

/* Puts FILE:DATASET in front of the error's text, and is false. */
#define FAIL_IN_INPUT(error, input)                                                                \
    FAIL_WITHIN(error, "%s:%s", (input)->name.file, (input)->name.dataset)
