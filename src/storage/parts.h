/* An array that is made of parts of other datasets: a virtual dataset. */
#ifndef CUDIST_PARTS_H
#define CUDIST_PARTS_H

#include "src/storage/mappings.h"

struct part {
    struct mapping *mapping;
    struct stat status;   /* of its file, when it was surveyed */
    bool is_box;          /* a box of the source, with the same sides as `mapping->bounds` */
    struct box in_source; /* the bounds of what it takes there */
    struct parts *nested; /* if the source is virtual too */
    uint64_t reach;       /* the furthest end along `parts->axis` of this and all earlier parts */
};

struct parts {
    struct mappings mappings;
    struct box shape;
    uint64_t fill; /* the element where no part lies */

    /* Set by parts_survey: those that the region needs, by their start along `axis`. */
    struct part *part;
    size_t count;
    int axis;
    bool overlap; /* two of them may have elements in common */
};

/* What a look at every source has found. */
struct survey {
    struct read_terms terms;
    bool raw;                /* attributes are to be ignored */
    struct sources *sources; /* gets their files */
    struct read_needs needs; /* the most that any of them takes */
    bool has_holes;
};

/* Lists a virtual dataset's mappings, and sets its shape. `type` is that of the elements in memory.
 * Start from zeroed parts, and free them after a failure too. */
bool parts_list(struct parts *parts, struct dataset *virtual, enum dtype type, struct error *error);
void parts_free(struct parts *parts);

/* Checks the sources that `region` needs, and adds their markers and packing to the array's
 * `encoding`. Fails if those differ from one source to another. */
bool parts_survey(struct parts *parts, const struct box *region, struct survey *survey,
                  struct encoding *encoding, struct error *error);

/* Adds the files of all sources that can be opened, whether the region needs them or not. */
void parts_add_all_files(const struct dataset *virtual, struct sources *sources);

/* The parts whose bounds meet `box`, in the order of their mappings. The caller frees the list. */
const struct part **parts_meeting(const struct parts *parts, const struct box *box, size_t *count);

#endif
