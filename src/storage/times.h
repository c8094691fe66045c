/* The time coordinate of a variable. */
#ifndef CUDIST_TIMES_H
#define CUDIST_TIMES_H

#include "src/core/units.h"
#include "src/core/view.h"
#include "src/storage/h5.h"

/* They are held in memory, at 16 bytes each. */
enum { MAX_TIMES = 1 << 26 };

/* Beyond a billion years, seconds are no date. */
#define LATEST_INSTANT 3e16L

struct times {
    char *path, *bounds_path; /* of the variables; null if there is none */
    int axis;                 /* NO_AXIS for a scalar */

    /* Set by times_read. */
    char *units, *calendar;
    uint64_t count;
    long double *value;
    long double *bounds; /* two for each value, or null */
};

/* Looks among the coordinates of the axes, and then among the auxiliary ones. One of those also
 * wins over an axis whose times are all 0. False if there is none. Start from zeroed times. */
bool times_find(hid_t dataset, struct times *times);

/* True for "time", and for the name of their variable. */
bool times_are_called(const struct times *times, const char *word);

/* Reads the variables of these paths from the dataset's file. */
bool times_read(hid_t dataset, struct times *times, struct error *error);
void times_free(struct times *times);

/* The middle of the bounds, unless there are none, or they overlap the next time's. */
long double times_middle(const struct times *times, uint64_t index);

/* For times that are dates in a calendar that CF has. */
struct clock {
    enum calendar calendar;
    struct conversion to_seconds;
};

bool times_clock(const struct times *times, struct clock *clock, struct error *error);

/* Seconds since day 0. A time within the rounding of a double of a whole second is that second:
 * 1/24 of a day must not fall just before its hour. */
long double clock_instant(const struct clock *clock, long double value);

/* A date, or else the number. */
struct phrase times_describe(const struct times *times, long double value);

#endif
