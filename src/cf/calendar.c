#include "src/cf/calendar.h"

#include "src/core/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* CF's own name comes first. The rest are those that CDO, GrADS and MPAS read or write. */
static const char *const NAMES[][5] = {
    [CALENDAR_STANDARD] = {"standard", "gregorian", ""},
    [CALENDAR_GREGORIAN] = {"proleptic_gregorian", "proleptic"},
    [CALENDAR_UTC] = {"utc"},
    [CALENDAR_JULIAN] = {"julian"},
    [CALENDAR_TAI] = {"tai"},
    [CALENDAR_365_DAY] = {"noleap", "365_day", "365", "no_leap", "gregorian_noleap"},
    [CALENDAR_366_DAY] = {"all_leap", "366_day", "366"},
    [CALENDAR_360_DAY] = {"360_day", "360", "360day"},
};

bool calendar_parse(const char *name, enum calendar *calendar)
{
    char *word = text_trimmed(name ? name : "");
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(NAMES) && !found; i++) {
        for (size_t k = 0; k < COUNT_OF(NAMES[i]) && NAMES[i][k]; k++)
            found |= strcasecmp(word, NAMES[i][k]) == 0;
        *calendar = found ? i : CALENDAR_STANDARD;
    }
    free(word);
    return found;
}

const char *calendar_name(enum calendar calendar)
{
    return NAMES[calendar][0];
}

bool calendars_agree(enum calendar a, enum calendar b)
{
    return a == b || (a <= CALENDAR_JULIAN && b <= CALENDAR_JULIAN);
}

/* The multiples of `step` from 0 up to `year`, which is left out. Negative before year 0. */
static int64_t multiples_before(int64_t year, int step)
{
    return year > 0 ? (year + step - 1) / step : year / step;
}

int64_t calendar_day_number(enum calendar calendar, int64_t year, int month, int day)
{
    static const int before_month[12] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    if (calendar == CALENDAR_360_DAY)
        return 360 * year + 30 * (month - 1) + day - 1;
    if (calendar == CALENDAR_STANDARD)
        calendar =
            year * 10000 + month * 100 + day < 15821015 ? CALENDAR_JULIAN : CALENDAR_GREGORIAN;

    /* This year's leap day has passed once February is over. */
    int64_t years = year + (month > 2), leap_days = 0;
    if (calendar == CALENDAR_366_DAY)
        leap_days = years;
    else if (calendar == CALENDAR_JULIAN)
        leap_days = multiples_before(years, 4) - 2; /* its year 0 began two days earlier */
    else if (calendar != CALENDAR_365_DAY)
        leap_days = multiples_before(years, 4) - multiples_before(years, 100) +
                    multiples_before(years, 400);
    return 365 * year + leap_days + before_month[month - 1] + day - 1;
}

int64_t instant_day_number(instant when)
{
    return (int64_t)((when < 0 ? when - (DAY - 1) : when) / DAY);
}

struct date calendar_date(enum calendar calendar, instant when)
{
    const int64_t number = instant_day_number(when);
    const enum calendar usual =
        calendar == CALENDAR_STANDARD && number < 0 ? CALENDAR_JULIAN : calendar;
    const int64_t four_centuries =
        calendar_day_number(usual, 2400, 1, 1) - calendar_day_number(usual, 2000, 1, 1);
    struct date date = {number * 400 / four_centuries, 12, 1};
    while (calendar_day_number(calendar, date.year, 1, 1) <= number)
        date.year++;
    while (calendar_day_number(calendar, date.year, 1, 1) > number)
        date.year--;
    while (calendar_day_number(calendar, date.year, date.month, 1) > number)
        date.month--;
    date.day += (int)(number - calendar_day_number(calendar, date.year, date.month, 1));
    if (calendar == CALENDAR_STANDARD && date.year == 1582 && date.month == 10 && date.day > 4)
        date.day += 10;
    return date;
}

static bool lacks_year_zero(enum calendar calendar)
{
    return calendar == CALENDAR_STANDARD || calendar == CALENDAR_JULIAN;
}

/* Climatologies are often dated in year 0 all the same, so that stays a name for the year -1. */
int64_t calendar_written_year(enum calendar calendar, int64_t year)
{
    return year - (year < 0 && lacks_year_zero(calendar));
}

/* The month may lie outside 1 to 12. */
static instant start_of_month(enum calendar calendar, int64_t year, int64_t month)
{
    const int64_t within = ((month - 1) % 12 + 12) % 12;
    return DAY *
           calendar_day_number(calendar, year + (month - 1 - within) / 12, (int)within + 1, 1);
}

instant calendar_mean_year(enum calendar calendar)
{
    enum { CYCLE = 400 };
    return (calendar_day_number(calendar, 2000 + CYCLE, 1, 1) -
            calendar_day_number(calendar, 2000, 1, 1)) *
           DAY / CYCLE;
}

instant calendar_add_months(enum calendar calendar, instant when, int64_t months)
{
    const struct date date = calendar_date(calendar, when);
    const instant time = when - DAY * instant_day_number(when),
                  start = start_of_month(calendar, date.year, date.month + months),
                  next = start_of_month(calendar, date.year, date.month + months + 1);
    return MIN(start + (date.day - 1) * DAY, next - DAY) + time;
}

/* A date and time as it is written. */
enum { YEAR_FIELD, MONTH_FIELD, DAY_FIELD, HOUR_FIELD, MINUTE_FIELD, SECOND_FIELD, FIELDS };

struct stamp {
    int64_t field[FIELDS];
    int fields; /* that were given */
    bool has_fraction;
    instant fraction, zone;
};

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

static int64_t take_digits(const char **at, size_t count)
{
    int64_t value = 0;
    for (; count > 0; count--, ++*at)
        value = MIN(10 * value + (**at - '0'), INT32_MAX);
    return value;
}

/* Takes the digits that come next: as one field of `width` digits and then fields of two if they
 * are `packed`, and otherwise as one field. */
static void take_fields(const char **at, bool packed, size_t width, struct stamp *stamp)
{
    stamp->field[stamp->fields++] = take_digits(at, packed ? width : digits_at(*at));
    while (packed && stamp->fields < FIELDS && digits_at(*at) >= 2)
        stamp->field[stamp->fields++] = take_digits(at, 2);
}

/* Takes "Z", "UTC", "+01:00", "-0130", "0:00" or "GMT+1", in brackets or not. */
static bool take_zone(const char *at, struct stamp *stamp)
{
    static const char *const universal[] = {"UTC", "GMT", "UT", "Z"};
    bool has_offset = false;
    while (*(at += strspn(at, " \t\r\n()"))) {
        const char *before = at;
        for (size_t i = 0; i < COUNT_OF(universal) && at == before; i++)
            at +=
                strncasecmp(at, universal[i], strlen(universal[i])) == 0 ? strlen(universal[i]) : 0;
        if (at > before)
            continue;
        const int sign = *at == '-' ? -1 : 1;
        at += *at == '-' || *at == '+';
        const size_t digits = digits_at(at);
        if (has_offset || digits == 0 || stamp->fields <= DAY_FIELD)
            return false;
        const int64_t hours = take_digits(&at, digits > 2 ? digits - 2 : digits);
        at += digits <= 2 && *at == ':';
        const int64_t minutes = take_digits(&at, digits_at(at));
        if (hours > 24 || minutes > 59)
            return false;
        stamp->zone = sign * (hours * HOUR + minutes * MINUTE);
        has_offset = true;
    }
    return true;
}

/* A first number of `packed_digits` or more is a date without separators, as 20010203. */
static bool parse_stamp(const char *at, size_t packed_digits, struct stamp *stamp)
{
    static const char *const separators[FIELDS] = {"", "-/", "-/", "Tt _", ":", ":"};
    at += strspn(at, " \t");
    const bool negative = *at == '-';
    at += negative || *at == '+';
    const size_t digits = digits_at(at);
    *stamp = (struct stamp){.field = {0, 1, 1}};
    if (digits == 0)
        return false;
    take_fields(&at, digits >= packed_digits && digits % 2 == 0 && at[digits] != '-', 4, stamp);
    stamp->field[YEAR_FIELD] *= negative ? -1 : 1;
    while (stamp->fields < FIELDS) {
        const size_t skipped = strspn(at, separators[stamp->fields]),
                     next = digits_at(at + skipped);
        if (skipped == 0 || next == 0)
            break;
        at += skipped;
        take_fields(&at, stamp->fields == HOUR_FIELD && next > 2, 2 - next % 2, stamp);
    }
    stamp->has_fraction = stamp->fields == FIELDS && *at == '.';
    at += stamp->has_fraction;
    for (instant place = SECOND / 10; stamp->has_fraction && isdigit((unsigned char)*at);
         place /= 10)
        stamp->fraction += place * (*at++ - '0');
    const int64_t *field = stamp->field;
    return !isdigit((unsigned char)*at) && take_zone(at, stamp) &&
           llabs(field[YEAR_FIELD]) <= 999999999 && field[MONTH_FIELD] >= 1 &&
           field[MONTH_FIELD] <= 12 && field[DAY_FIELD] >= 1 && field[DAY_FIELD] <= 31 &&
           field[HOUR_FIELD] <= 24 && field[MINUTE_FIELD] <= 59 && field[SECOND_FIELD] <= 60;
}

static int64_t year_of(enum calendar calendar, const struct stamp *stamp)
{
    return stamp->field[YEAR_FIELD] + (stamp->field[YEAR_FIELD] < 0 && lacks_year_zero(calendar));
}

/* False if the calendar has no such day. */
static bool instant_of(enum calendar calendar, const struct stamp *stamp, instant *when)
{
    const int64_t *field = stamp->field;
    const instant midnight =
        DAY * calendar_day_number(calendar, year_of(calendar, stamp), (int)field[MONTH_FIELD],
                                  (int)field[DAY_FIELD]);
    *when = midnight + field[HOUR_FIELD] * HOUR + field[MINUTE_FIELD] * MINUTE +
            field[SECOND_FIELD] * SECOND + stamp->fraction - stamp->zone;
    return calendar_date(calendar, midnight).day == field[DAY_FIELD];
}

bool calendar_parse_instant(enum calendar calendar, const char *text, instant *when)
{
    struct stamp stamp;
    return parse_stamp(text, 6, &stamp) && instant_of(calendar, &stamp, when);
}

bool calendar_parse_period(enum calendar calendar, const char *text, instant *start, instant *end)
{
    const instant lengths[FIELDS] = {0, 0, DAY, HOUR, MINUTE, SECOND};
    struct stamp stamp;
    instant ignored;
    if (!parse_stamp(text, 8, &stamp))
        return false;
    const int64_t year = year_of(calendar, &stamp),
                  month = stamp.fields > MONTH_FIELD ? stamp.field[MONTH_FIELD] : 12;
    *end = start_of_month(calendar, year, month + 1);
    if (!instant_of(calendar, &stamp, start)) {
        *start = *end;
        return calendar > CALENDAR_TAI && instant_of(CALENDAR_GREGORIAN, &stamp, &ignored);
    }
    if (stamp.fields > DAY_FIELD)
        *end = *start + (stamp.has_fraction ? 1 : lengths[stamp.fields - 1]);
    return true;
}

struct phrase calendar_describe(enum calendar calendar, instant when)
{
    const instant nanosecond = SECOND / 1000000000, time = when - DAY * instant_day_number(when);
    const struct date date = calendar_date(calendar, when);
    int fraction = (int)(time % SECOND / nanosecond), digits = 9;
    struct phrase phrase = {""};
    text_append(phrase.text, sizeof phrase.text, "%04" PRId64 "-%02d-%02d",
                calendar_written_year(calendar, date.year), date.month, date.day);
    if (time > 0)
        text_append(phrase.text, sizeof phrase.text, "T%02d:%02d:%02d", (int)(time / HOUR),
                    (int)(time / MINUTE % 60), (int)(time / SECOND % 60));
    for (; fraction > 0 && fraction % 10 == 0; digits--)
        fraction /= 10;
    if (fraction > 0)
        text_append(phrase.text, sizeof phrase.text, ".%0*d", digits, fraction);
    return phrase;
}
