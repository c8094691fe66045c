/* The values of a coordinate in memory, and whether two coordinates mean the same. */
#ifndef CUDIST_COORDINATE_H
#define CUDIST_COORDINATE_H

#include "src/cf/role.h"
#include "src/cf/times.h"
#include "src/core/view.h"

struct coordinate {
    enum { COORDINATE_NUMBERS, COORDINATE_TIMES, COORDINATE_LABELS } kind;
    enum role role;
    uint64_t count;

    long double *number; /* NaN where one is missing */
    enum dtype type;     /* that the numbers were stored in */
    char *units;         /* may be null */

    const struct times *times;
    struct pick pick;        /* of those */
    struct times *own_times; /* the same, if they are to be freed with it */

    struct text_list labels;
};

void coordinate_free(struct coordinate *coordinate);

/* Brings numbers to other units. False, with nothing changed, if they cannot be. */
bool coordinate_convert(struct coordinate *coordinate, const char *units);

/* For two of one length. Values are the same within the precision of their types, or within a
 * hundredth of their spacing, and longitudes also if they are whole turns apart.
 *
 * Gives null if they are the same in the same order, and otherwise a text that says where they are
 * not. The caller frees it. `first` is the position that it gives their first values. */
char *coordinates_differ(const struct coordinate *a, const struct coordinate *b, uint64_t first);

/* True if they are the same in another order. `position` is then where `b` has each value of `a`.
 */
bool coordinates_reorder(const struct coordinate *a, const struct coordinate *b,
                         uint64_t *position);

/* A range of longitudes, from west to east. Either end may be infinite. */
struct longitudes {
    long double west, east;
};

/* True too for a number that an end was rounded to, in float32 or in a few steps of float64. */
bool number_is_between(long double number, long double low, long double high, enum dtype type);

/* The degrees, a multiple of 360, that bring a longitude into the range. 0 if it is there already,
 * or cannot be brought there. */
long double longitude_shift(struct longitudes range, long double longitude, enum dtype type);

#endif
