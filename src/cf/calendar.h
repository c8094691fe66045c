/* The calendars of the CF conventions, and dates in them. */
#pragma once

#include "kernels/common/portable.h"
#include "src/core/text.h"

/* A moment, or a length of time, in units of 10^-18 s. Moments count from the start of day 0 of
 * their calendar. Being whole numbers, two that mean the same are equal whatever their files'
 * epochs were. */
typedef int128 instant;

#define SECOND ((instant)1000000000000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* About a billion years. No date lies further from day 0, in either direction. */
#define LATEST_INSTANT (400000000000 * DAY)

/* For a time that is missing, or no date. */
#define NO_INSTANT (-2 * LATEST_INSTANT)

/* The first four count the real world's days, so their instants can be compared. */
enum calendar {
    CALENDAR_STANDARD, /* Julian until 4 October 1582, and Gregorian from the next day, the 15th */
    CALENDAR_GREGORIAN,
    CALENDAR_UTC, /* Gregorian, and the time that passes between two dates has their leap seconds */
    CALENDAR_JULIAN,
    CALENDAR_TAI, /* Gregorian, by a clock that runs some seconds ahead of UTC */
    CALENDAR_365_DAY,
    CALENDAR_366_DAY,
    CALENDAR_360_DAY,
};

/* From a `calendar` attribute; null is the standard one. False for a name that is not known. */
bool calendar_parse(const char *name, enum calendar *calendar);

/* Its name in the CF conventions. */
const char *calendar_name(enum calendar calendar);

/* True if an instant means the same in both. */
bool calendars_agree(enum calendar a, enum calendar b);

/* Years are numbered as astronomers do, with a year 0. */
struct date {
    int64_t year;
    int month, day;
};

/* Days since 1 January of year 0 in that calendar; for the real world's, in the Gregorian. */
int64_t calendar_day_number(enum calendar calendar, int64_t year, int month, int day);

/* The day that an instant lies in, by its number and by its date. */
int64_t instant_day_number(instant when);
struct date calendar_date(enum calendar calendar, instant when);

/* The year as it is written. In the standard and Julian calendars, -1 comes right before 1. */
int64_t calendar_written_year(enum calendar calendar, int64_t year);

/* The length of its years on average. The standard calendar's is the Gregorian one. */
instant calendar_mean_year(enum calendar calendar);

/* The same time of day and day of the month, or the last day of a month that is too short. */
instant calendar_add_months(enum calendar calendar, instant when, int64_t months);

/* Reads "2001-02-03 04:05:06.7 +01:00", or as much of it as there is, in any spelling of UDUNITS,
 * cftime, WRF or MPAS. False too for a day that the calendar does not have. */
bool calendar_parse_instant(enum calendar calendar, const char *text, instant *when);

/* The same as the period that it names: "2001" is a year, and "2001-02-03T04" an hour. `end` is the
 * first instant after it. A day that the real month has and the calendar's lacks, as 31 December
 * in a year of 360 days, is an empty period at the end of that month. */
bool calendar_parse_period(enum calendar calendar, const char *text, instant *start, instant *end);

/* "2001-02-03", and the time of day unless that is midnight. */
struct phrase calendar_describe(enum calendar calendar, instant when);
