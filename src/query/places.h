/* Where an element or a cell lies in the whole of an input, by index and by coordinate. */
#ifndef CUDIST_PLACES_H
#define CUDIST_PLACES_H

#include "src/query/query.h"

struct place {
    int ndim;
    uint64_t index[MAX_NDIM];
    struct {
        const char *name;
        struct phrase text; /* empty if the axis has no coordinate */
        bool is_number;     /* or else a date */
        double number;
    } coordinate[MAX_NDIM];
};

/* Of the region's element with this row-major index. The axes are those that the lead is stored
 * with, unless it is broadcast. */
void place_of_element(const struct query *query, uint64_t element, struct place *place);

/* What a position along one of the frame's axes is in the whole input. */
uint64_t place_along(const struct query *query, int axis, uint64_t position);

#endif
