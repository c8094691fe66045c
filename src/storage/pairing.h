/* Arrays are paired by position. Their metadata may show that the user meant otherwise. */
#ifndef CUDIST_PAIRING_H
#define CUDIST_PAIRING_H

#include "src/storage/companion.h"

/* The functions say how the two sides differ, or give null if they agree. The caller frees that.
 * `shown` is the number of the axis in the text. */

struct paired_axis {
    const struct input *input;
    int axis;
    struct pick pick; /* with as many indices as the other side's */
};

/* Compares names and coordinates. */
char *pairing_doubt(const struct paired_axis *a, const struct paired_axis *b, int shown);

/* Compares what two views of one axis see of two coordinates. */
char *pairing_coordinates_doubt(const struct companion *const coordinate[2],
                                const struct view view[2], int shown);

#endif
