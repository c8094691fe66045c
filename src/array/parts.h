/* An array that is made of parts of other datasets: a virtual dataset, or a series of files. */
#pragma once

#include "src/cf/conventions.h"
#include "src/core/box.h"
#include "src/core/error.h"
#include "src/format/access.h"
#include "src/format/dependencies.h"
#include "src/format/format.h"
#include "src/format/mapping.h"

#include <sys/stat.h>

/* This many sources stay open, or as many as are in use. */
enum { OPEN_SOURCES = 32 };

/* What a look at a source has found. Plain data, so that ranks can tell each other. */
struct traits {
    struct stat status; /* of its file */
    enum dtype type;    /* that its elements are read as */
    struct encoding encoding;
    struct valid_range valid;
    struct read_needs needs;
    bool has_holes;
};

/* A file of a series. */
struct member {
    struct traits traits;
    bool
        needs_own_look; /* its elements lie in still other files, which `traits` does not tell of */
    struct box shape;   /* of its dataset */
    long double saturation; /* of its detector, or infinity */
};

struct part {
    struct mapping *mapping;
    struct traits traits;
    bool is_box;          /* a box of the source, with the same sides as `mapping->bounds` */
    struct box in_source; /* the bounds of what it takes there */
    struct parts *nested; /* if the source is virtual too */
    uint64_t reach;       /* the furthest end along `parts->axis` of this and all earlier parts */
    bool marker_is_ours;  /* as in `struct input` */
};

struct parts {
    struct mappings mappings;
    struct box shape;
    uint64_t fill; /* the element where no part lies */
    bool of_series;
    int partial_axis; /* of stacked files: that along which they are cut to what they share, or 0 */

    /* Set by parts_survey: those that the region needs, by their start along `axis`. A series comes
     * with its axis. */
    struct part *part;
    size_t count;
    int axis;
    bool overlap; /* two of them may have elements in common */
};

/* What a look at every source has found. */
struct survey {
    struct read_terms terms;
    bool raw;                          /* attributes are to be ignored */
    struct dependencies *dependencies; /* gets their files */
    struct read_needs needs;           /* the most that any of them takes */
    bool has_holes;
};

/* Lists a virtual dataset's mappings, and sets its shape. `type` is that of the elements in memory.
 * Start from zeroed parts, and free them after a failure too. */
bool parts_list(struct parts *parts, struct variable *virtual, enum dtype type,
                struct error *error);
void parts_free(struct parts *parts);

/* The traits of a dataset that stores its own elements, for reading `region`. */
bool parts_look_at(struct variable *source, const struct box *region,
                   const struct read_terms *terms, bool raw, struct traits *traits,
                   struct error *error);

/* Checks the sources that `region` needs, and gives each part its encoding. That of a virtual
 * dataset's source includes `own`, the dataset's. */
bool parts_survey(struct parts *parts, const struct box *region, struct survey *survey,
                  const struct encoding *own, struct error *error);

/* How many elements of a virtual dataset's region lie in no part. Where parts overlap there may be
 * more. */
uint64_t parts_unmapped(const struct parts *parts, const struct box *region);

/* Fails, naming two of them, unless all have one encoding. */
bool parts_are_alike(const struct parts *parts, struct error *error);

/* For each axis of the array, the source's that it stands for, or -1. */
void part_match_axes(const struct part *part, int partner[MAX_NDIM]);

/* A box of the array, which may reach past the part's end, on the source's axes. */
struct box part_box_in_source(const struct part *part, const struct box *box);

/* Where the chunks of a series start along its axis, rising. The caller frees them. */
uint64_t *parts_cuts(const struct parts *parts, size_t *count);

/* Adds the files of all sources that can be opened, whether the region needs them or not. */
void parts_add_all_files(struct variable *virtual, struct dependencies *sources);

/* The parts whose bounds meet `box`, in the order of their mappings. The caller frees the list. */
const struct part **parts_meeting(const struct parts *parts, const struct box *box, size_t *count);
