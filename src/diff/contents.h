/* Comparing all the values of two datasets, or of two attributes, in one process. A job compares
 * arrays of plain numbers much faster; this is for every other type. */
#ifndef CUDIST_CONTENTS_H
#define CUDIST_CONTENTS_H

#include "src/diff/values.h"
#include "src/storage/dataset.h"

struct value_tally {
    uint64_t count, different;
    struct box first;       /* starts at the first value that differs */
    struct phrase shown[2]; /* what each side has there */
};

/* Both fail with STATUS_DIFFERENT if the shapes or the types do not go together. */

/* `field` is null, or the one field of two compounds that is compared. */
bool contents_compare_datasets(const struct dataset dataset[2], const char *field,
                               const struct value_terms *terms, struct value_tally *tally,
                               struct error *error);

/* Of the terms' owners. A scalar and an array of one are the same. */
bool contents_compare_attributes(const char *name, const struct value_terms *terms,
                                 struct value_tally *tally, struct error *error);

#endif
