/* Where the elements of a virtual dataset, or of a series, are. */
#pragma once

#include "src/core/box.h"
#include "src/core/error.h"
#include "src/format/format.h"

struct member;

/* Any set of an array's elements; see hdf5/virtual.h. */
typedef int64_t selection;

/* The k-th element that `in_source` selects is the k-th that `in_array` selects. */
struct mapping {
    char *file;        /* where it was found; or, unless `found`, the name that it is known by */
    char *dataset;     /* its path in the file */
    const char *field; /* of a compound, or null */
    bool found;
    selection in_array, in_source;
    struct box bounds; /* of `in_array` */

    /* A file of a series has this in place of the selections. */
    const struct member *member;
    uint64_t first; /* the index that it starts with, along the axis that joins or cuts them */
};

struct mappings {
    struct mapping *mapping;
    size_t count;
};

void mappings_add(struct mappings *mappings, const struct mapping *mapping);

/* Opens a mapping's source, which must be numeric. The caller closes it. Null after a failure. */
struct variable *mapping_open(const struct mapping *mapping, struct error *error);

/* Puts the source's name in front of the error's text, and is false. */
#define FAIL_IN_SOURCE(error, mapping)                                                             \
    FAIL_WITHIN(error, "%s%s:%s", (mapping)->member ? "" : "its virtual source ", (mapping)->file, \
                (mapping)->dataset)
