/* The values of a coordinate in memory, and whether two coordinates mean the same. */
#pragma once

#include "src/cf/role.h"
#include "src/cf/times.h"
#include "src/core/view.h"

struct axis_values {
    enum { AXIS_NUMBERS, AXIS_TIMES, AXIS_LABELS } kind;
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

void axis_values_free(struct axis_values *coordinate);

/* Turns numbers into times if their units are those of dates. `calendar` may be null. */
void axis_values_take_dates(struct axis_values *coordinate, const char *calendar);

/* A date, a name, or a number to the digits of its type. */
struct phrase axis_values_show(const struct axis_values *coordinate, uint64_t index);

/* Brings numbers to other units. False, with nothing changed, if they cannot be. */
bool axis_values_convert(struct axis_values *coordinate, const char *units);

/* For two of one length. Values are the same within the precision of their types, or within a
 * hundredth of their spacing, and longitudes also if they are whole turns apart.
 *
 * Gives null if they are the same in the same order, and otherwise a text that says where they are
 * not. The caller frees it. `first` is the position that it gives their first values. */
char *axis_values_differ(const struct axis_values *a, const struct axis_values *b, uint64_t first);

/* True if they are the same in another order. `position` is then where `b` has each value of `a`.
 */
bool axis_values_reorder(const struct axis_values *a, const struct axis_values *b,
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
