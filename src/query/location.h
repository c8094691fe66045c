/* Where an element or a cell lies in the whole of an input, by index and by coordinate. */
#pragma once

#include "src/core/box.h"
#include "src/query/query.h"

/* What an axis's coordinate has at some positions. Without one there are no texts. */
struct shown_coordinate {
    const char *name;
    struct text_list texts;
    bool are_numbers; /* or else dates or names */
};

struct location {
    int ndim;
    uint64_t index[MAX_NDIM];
    struct shown_coordinate coordinate[MAX_NDIM];
};

/* Of the region's element with this row-major index. The axes are those that the primary use is
 * stored with, unless it is broadcast. */
void location_of_element(const struct query *query, uint64_t element, struct location *location);
void location_free(struct location *location);

/* What a position along one of the domain's axes is in the whole input. */
uint64_t location_index(const struct query *query, int axis, uint64_t position);

/* At every position along such an axis. The caller frees the texts. */
struct shown_coordinate location_coordinate(const struct query *query, int axis);

/* The same for the targets along a mapped axis. */
struct shown_coordinate location_of_targets(const struct query *query, int axis);
