/* The units that coordinates commonly have, as far as converting between them needs. */
#ifndef CUDIST_UNITS_H
#define CUDIST_UNITS_H

#include "src/core/calendar.h"

/* A number in some units is `number * factor + shift` in others. */
struct conversion {
    long double factor, shift;
};

/* True for a duration, such as "hours", and for dates, such as "days since 2001-01-01". */
bool units_measure_time(const char *units);

/* True for the second kind alone. */
bool units_are_dates(const char *units);

/* From such units to seconds since day 0 of the calendar. False if cudist cannot tell. */
bool units_to_instants(const char *units, enum calendar calendar, struct conversion *conversion);

/* Each has its `calendar` attribute, or null. False if they measure different things, or if cudist
 * cannot tell that they do not. */
bool units_convert(const char *from, const char *from_calendar, const char *to,
                   const char *to_calendar, struct conversion *conversion);

#endif
