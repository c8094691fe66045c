#include "src/core/calendar.h"

#include "src/core/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool calendar_parse(const char *name, enum calendar *calendar)
{
    static const char *const names[][2] = {
        [CALENDAR_STANDARD] = {"standard", "gregorian"},
        [CALENDAR_GREGORIAN] = {"proleptic_gregorian", "proleptic_gregorian"},
        [CALENDAR_JULIAN] = {"julian", "julian"},
        [CALENDAR_365_DAY] = {"noleap", "365_day"},
        [CALENDAR_366_DAY] = {"all_leap", "366_day"},
        [CALENDAR_360_DAY] = {"360_day", "360_day"},
    };
    for (*calendar = 0; *calendar < COUNT_OF(names); ++*calendar)
        if (!name || strcasecmp(name, names[*calendar][0]) == 0 ||
            strcasecmp(name, names[*calendar][1]) == 0)
            return true;
    return false;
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
    else if (calendar == CALENDAR_GREGORIAN)
        leap_days = multiples_before(years, 4) - multiples_before(years, 100) +
                    multiples_before(years, 400);
    return 365 * year + leap_days + before_month[month - 1] + day - 1;
}

struct date calendar_date(enum calendar calendar, int64_t number)
{
    const int64_t four_centuries =
        calendar_day_number(calendar, 2400, 1, 1) - calendar_day_number(calendar, 2000, 1, 1);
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

/* Reads one of `separators` and a number, if they come next. */
static bool take_field(const char **at, const char *separators, long *value)
{
    size_t skipped = strspn(*at, separators);
    if (skipped == 0 || !isdigit((unsigned char)(*at)[skipped]))
        return false;
    *value = strtol(*at + skipped, (char **)at, 10);
    return true;
}

bool calendar_parse_instant(enum calendar calendar, const char *text, long double *seconds)
{
    const char *at;
    long year = strtol(text, (char **)&at, 10), month = 1, day = 1, hour = 0, minute = 0;
    long zone_hours = 0, zone_minutes = 0;
    long double second = 0;
    if (at == text)
        return false;
    if (take_field(&at, "-", &month) && take_field(&at, "-", &day) &&
        take_field(&at, "T ", &hour) && take_field(&at, ":", &minute) && *at == ':')
        second = strtold(at + 1, (char **)&at);
    at += strspn(at, " ");
    int zone_sign = *at == '-' ? -1 : 1;
    const char *zone = at;
    if (take_field(&at, "+-", &zone_hours) && !take_field(&at, ":", &zone_minutes) &&
        at - zone > 3) {
        zone_minutes = zone_hours % 100;
        zone_hours /= 100;
    }
    if ((*at && strcmp(at, "Z") != 0 && strcmp(at, "UTC") != 0) || year < -999999 ||
        year > 999999 || month < 1 || month > 12 || day > 31 || hour > 24 || minute > 59 ||
        !(second < 61) || zone_hours > 24 || zone_minutes > 59)
        return false;
    int64_t days = calendar_day_number(calendar, year, (int)month, (int)day);
    int64_t minutes =
        (days * 24 + hour - zone_sign * zone_hours) * 60 + minute - zone_sign * zone_minutes;
    *seconds = (long double)(60 * minutes) + second;
    return true;
}

bool calendar_parse_period(enum calendar calendar, const char *text, long double *start,
                           long double *end)
{
    static const char *const separators[] = {"-", "-", "T ", ":", ":"};
    static const int lengths[] = {0, 0, DAY_SECONDS, 3600, 60, 1};
    const char *at;
    long field[6] = {strtol(text, (char **)&at, 10), 1, 1};
    size_t last = 0;
    while (last < COUNT_OF(separators) && take_field(&at, separators[last], &field[last + 1]))
        last++;
    if (!calendar_parse_instant(calendar, text, start) ||
        calendar_date(calendar,
                      calendar_day_number(calendar, field[0], (int)field[1], (int)field[2]))
                .day != field[2])
        return false;
    const long months = last == 0 ? 12 : field[1];
    *end = last >= 2
               ? *start + (*at == '.' ? 2e-6L : lengths[last])
               : (long double)DAY_SECONDS * calendar_day_number(calendar, field[0] + months / 12,
                                                                (int)(months % 12 + 1), 1);
    return true;
}

struct phrase calendar_describe(enum calendar calendar, long double seconds)
{
    const long double whole = roundl(seconds), days = floorl(whole / DAY_SECONDS);
    const struct date date = calendar_date(calendar, (int64_t)days);
    const int time = (int)(whole - days * DAY_SECONDS);
    struct phrase phrase = {""};
    text_append(phrase.text, sizeof phrase.text, "%04" PRId64 "-%02d-%02d", date.year, date.month,
                date.day);
    if (time > 0)
        text_append(phrase.text, sizeof phrase.text, "T%02d:%02d:%02d", time / 3600, time / 60 % 60,
                    time % 60);
    return phrase;
}
