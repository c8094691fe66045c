/* NumPy's basic indexing, as in --slice and in an expression's brackets. */
#pragma once

#include "src/core/view.h"

enum { MAX_NAME = 256 }; /* netCDF's limit */

struct slice_item {
    enum { ITEM_RANGE, ITEM_INDEX, ITEM_NEW_AXIS, ITEM_ELLIPSIS } kind;
    int64_t start, stop, step; /* a negative bound counts from the end */
    char name[MAX_NAME + 1];   /* of its axis; empty if its place tells that */
};

struct slice {
    int items;
    struct slice_item item[MAX_NDIM + 1];
};

/* Reads "0:10:2, 5, None, ..., time=::12" up to the first character that cannot go on with it, or
 * fails with `*at` at the mistake. */
bool slice_read(const char **at, struct slice *slice, struct error *error);

/* The whole of a text, which may be in brackets and has no None. */
bool slice_parse(const char *text, struct slice *slice, struct error *error);

/* The items that take an axis by their place. */
int slice_positions(const struct slice *slice);

/* Either may be null. */
bool slices_equal(const struct slice *a, const struct slice *b);

/* The item ":". */
struct slice_item slice_of_all(void);

/* True for ":", which leaves an axis as it is. */
bool slice_takes_all(const struct slice_item *item);

/* Narrows a pick by a range or an index. A range is clipped, and an index past
 * the end fails. */
bool slice_apply(const struct slice_item *item, struct pick *pick, struct error *error);

/* True if the range reaches beyond an axis of this length. */
bool slice_overruns(const struct slice_item *item, uint64_t length);
