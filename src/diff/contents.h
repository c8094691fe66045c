/* Comparing all the values of two datasets, or of two attributes, in one process. A job compares
 * arrays of plain numbers much faster; this is for every other type. */
#pragma once

#include "src/core/box.h"
#include "src/core/text.h"
#include "src/diff/equality.h"
#include "src/format/format.h"

struct value_tally {
    uint64_t count, different;
    struct box first;       /* starts at the first value that differs */
    struct phrase shown[2]; /* what each side has there */
};

/* Both fail with STATUS_DIFFERENT if the shapes or the types do not go together. */

bool contents_compare_datasets(struct variable *const dataset[2], struct tolerance tolerance,
                               struct value_tally *tally, struct error *error);

/* A scalar and an array of one are the same. */
bool contents_compare_attributes(struct variable *const owner[2], const char *name,
                                 struct tolerance tolerance, struct value_tally *tally,
                                 struct error *error);
