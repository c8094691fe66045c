/* The calendars of the CF conventions, and dates in them. */
#ifndef CUDIST_CALENDAR_H
#define CUDIST_CALENDAR_H

#include "src/core/text.h"

enum { DAY_SECONDS = 86400 };

/* The first three count the real world's days, so their day numbers can be compared. */
enum calendar {
    CALENDAR_STANDARD, /* Julian until 4 October 1582, and Gregorian from the next day, the 15th */
    CALENDAR_GREGORIAN,
    CALENDAR_JULIAN,
    CALENDAR_365_DAY,
    CALENDAR_366_DAY,
    CALENDAR_360_DAY,
};

/* From a `calendar` attribute; null is the standard one. False for a name that CF does not have. */
bool calendar_parse(const char *name, enum calendar *calendar);

/* True if a day's number means the same day in both. */
bool calendars_agree(enum calendar a, enum calendar b);

/* Days since 1 January of year 0 in that calendar; for the real world's, in the Gregorian. */
int64_t calendar_day_number(enum calendar calendar, int64_t year, int month, int day);

struct date {
    int64_t year;
    int month, day;
};

/* The inverse of calendar_day_number. */
struct date calendar_date(enum calendar calendar, int64_t day_number);

/* Reads "2001-02-03 04:05:06.7 +01:00", or as much of it as there is, as seconds since day 0. */
bool calendar_parse_instant(enum calendar calendar, const char *text, long double *seconds);

/* The same as the period that it names: "2001" is a year, and "2001-02-03T04" an hour. `end` is the
 * first instant after it. False too for a day that the calendar does not have. */
bool calendar_parse_period(enum calendar calendar, const char *text, long double *start,
                           long double *end);

/* "2001-02-03", and the time of day unless that is midnight. */
struct phrase calendar_describe(enum calendar calendar, long double seconds);

#endif
