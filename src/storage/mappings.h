/* What a virtual dataset says of where its elements are. cudist follows the mappings itself, since
 * libhdf5 gives fill values, or a smaller shape, for any source that it fails to open. */
#ifndef CUDIST_MAPPINGS_H
#define CUDIST_MAPPINGS_H

#include "src/storage/sources.h"

/* The k-th element that `in_source` selects is the k-th that `in_array` selects. */
struct mapping {
    char *file;        /* where it was found; or, unless `found`, the name that it is known by */
    char *dataset;     /* its path in the file */
    const char *field; /* of a compound, or null */
    bool found;
    hid_t in_array, in_source;
    struct box bounds; /* of `in_array` */

    /* A file of a series has this in place of the selections. */
    const struct member *member;
    uint64_t first; /* the index that it starts with, along the axis that joins or cuts them */
};

struct mappings {
    struct mapping *mapping;
    size_t count;
};

/* Lists the mappings that select anything, in order: a later one covers an earlier one. One without
 * limit is cut to what its sources hold, and `shape` is set to match. Free the list after a failure
 * too. */
bool mappings_list(hid_t virtual, const char *field, struct box *shape, struct mappings *mappings,
                   struct error *error);
void mappings_add(struct mappings *mappings, const struct mapping *mapping);
void mappings_free(struct mappings *mappings);

/* Opens a mapping's source, and adds the files that only link to it to `links`, if that is not
 * null. Start from a zeroed dataset, and close it after a failure too. */
bool mapping_open(const struct mapping *mapping, struct sources *links, struct dataset *source,
                  struct error *error);

/* Puts the source's name in front of the error's text, and is false. */
#define FAIL_IN_SOURCE(error, mapping)                                                             \
    FAIL_WITHIN(error, "%s%s:%s", (mapping)->member ? "" : "its virtual source ", (mapping)->file, \
                (mapping)->dataset)

/* Gives `in_source` the shape of its source. Fails if that lacks what the mapping selects. */
bool mapping_fit(struct mapping *mapping, const struct box *source_shape, struct error *error);

#endif
