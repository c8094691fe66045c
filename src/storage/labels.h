/* Coordinates that hold names, such as those of seasons or stations. A file has them as strings of
 * any or of a fixed length, or, where its format has no strings, as rows of characters. */
#ifndef CUDIST_LABELS_H
#define CUDIST_LABELS_H

#include "src/storage/companion.h"

/* Opens the rows of characters that have the name of an axis, which netCDF allows although they are
 * no dimension scale. False if there are none. Close the companion either way. */
bool labels_open_characters(struct companion *companion, const struct input *input, int axis);

/* The same, for whichever the axis has: its coordinate of one axis, those rows, or an auxiliary
 * coordinate that identifies its elements, as the names or numbers of stations do. */
bool labels_open_coordinate(struct companion *companion, const struct input *input, int axis);

static inline bool labels_are_rows(const struct companion *companion)
{
    return companion->shape.ndim == 2 && !companion->dataset.layout.numeric;
}

/* The shape of any coordinate's values. Rows of characters have one axis, that of the names. */
struct box labels_value_shape(const struct companion *companion);

/* Adds `count` names to the list, without the blanks that pad them. */
bool labels_read(const struct companion *companion, uint64_t first, uint64_t count,
                 struct text_list *labels, struct error *error);

#endif
