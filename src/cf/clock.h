/* A clock is what a variable's `units` and `calendar` say of its numbers: which instant each is. */
#pragma once

#include "kernels/common/element.h"
#include "src/cf/calendar.h"
#include "src/cf/units.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a job has few, so order is by topic. */
struct clock {
    enum {
        CLOCK_EVEN,   /* "hours since 2001-01-01" */
        CLOCK_MONTHS, /* "months since 2001-01-01", or years: months of the calendar */
        CLOCK_DIGITS, /* CDO's "day as %Y%m%d.%f", or month or year */
    } kind;
    enum calendar calendar;
    instant epoch;
    instant unit; /* its length; for months and years, at most */
    int months;   /* in one unit, or 0 if that is not made of months */

    /* False if the units or the calendar could not be read. Its instants then keep the order of the
     * numbers, but are no dates. */
    bool has_dates;
};

/* True if the units are meant to be dates, whether or not they can be read. */
bool units_are_dates(const char *units);

/* True for those, and for a duration such as "hours". */
bool units_measure_time(const char *units);

/* The part of such units that is a duration: "hours" of "hours since 2001-01-01". The caller frees
 * it. */
char *units_without_epoch(const char *units);

/* `calendar` may be null. After a failure the clock is one without dates. */
bool clock_parse(const char *units, const char *calendar, struct clock *clock, struct error *error);

/* The roundest instant within the precision of a number's type, so that 1/24 of a day is an hour in
 * float32 too. NO_INSTANT for a number that is not finite, or no date. */
instant clock_instant(const struct clock *clock, long double number, enum dtype type);

/* The same for many. It raises `*precision` to how far any may lie from the one that was meant. */
void clock_instants(const struct clock *clock, const long double *number, uint64_t count,
                    enum dtype type, instant *instants, instant *precision);

/* The inverse of clock_instant, or NaN for NO_INSTANT. */
long double clock_number(const struct clock *clock, instant when);

/* From numbers in some units, which may be dates, to those in others. Each comes with its
 * `calendar` attribute or null. False unless that is a factor and a shift. */
bool units_convert_dated(const char *from, const char *from_calendar, const char *to,
                         const char *to_calendar, struct conversion *conversion);
