#include "src/cf/clock.h"

#include "src/core/memory.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* Sets the unit of a clock from a duration. The table has the spellings of cftime and CDO, which
 * ignore case. It also keeps a month and a year those of the calendar, where UDUNITS has an
 * average.
 */
static bool parse_unit(const char *word, struct clock *clock)
{
    static const struct {
        instant length;
        const char *names; /* in the singular */
        int months;
    } units[] = {
        {DAY, "day d", 0},
        {HOUR, "hour hr h", 0},
        {MINUTE, "minute min", 0},
        {SECOND, "second sec s", 0},
        {SECOND / 1000, "millisecond millisec msec ms", 0},
        {SECOND / 1000000, "microsecond microsec usec us", 0},
        {SECOND / 1000000000, "nanosecond nsec ns", 0},
        {31 * DAY, "month mon calendar_month", 1},
        {366 * DAY, "year yr calendar_year", 12},
    };
    char *singular = text_copy(word);
    const size_t length = strlen(singular);
    for (char *at = singular; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (length > 2 && singular[length - 1] == 's')
        singular[length - 1] = '\0';
    size_t i = 0;
    while (i < COUNT_OF(units) && !text_has_word(units[i].names, singular))
        i++;
    free(singular);
    if (i < COUNT_OF(units)) {
        clock->unit = units[i].length;
        clock->months = units[i].months;
        return true;
    }
    struct conversion to_seconds;
    if (!units_convert(word, "s", &to_seconds) || to_seconds.shift != 0 ||
        !(to_seconds.factor * SECOND > 0.5L &&
          to_seconds.factor * SECOND < (long double)LATEST_INSTANT))
        return false;
    clock->unit = (instant)roundl(to_seconds.factor * SECOND);
    return true;
}

/* Where the word that leads to the epoch starts, or null. `*rest` is what follows that word. */
static const char *find_link(const char *units, const char **rest)
{
    static const char *const links[] = {" since ", " as %", " after ", " from ", " ref ", "@"};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        const char *link = strcasestr(units, links[i]);
        *rest = link ? link + strcspn(links[i], "%") : NULL;
        if (link)
            return link;
    }
    return NULL;
}

char *units_without_epoch(const char *units)
{
    const char *rest, *link = find_link(units, &rest);
    char *first = text_format("%.*s", link ? (int)(link - units) : -1, units),
         *trimmed = text_trimmed(first);
    free(first);
    return trimmed;
}

static bool starts_with_duration(const char *units, struct clock *clock)
{
    char *word = units_without_epoch(units);
    const bool does = parse_unit(word, clock);
    free(word);
    return does;
}

/* "Since" and "YYYY" are said of nothing but time. The other words also give temperatures their
 * zero. */
bool units_are_dates(const char *units)
{
    const char *rest;
    return strcasestr(units, "since") || strcasestr(units, "yyyy") ||
           (find_link(units, &rest) && starts_with_duration(units, &(struct clock){0}));
}

bool units_measure_time(const char *units)
{
    return units_are_dates(units) || starts_with_duration(units, &(struct clock){0});
}

static bool parse_digits(const char *format, struct clock *clock)
{
    const char *wanted = clock->months == 12 ? "%Y" : clock->months == 1 ? "%Y%m" : "%Y%m%d";
    const char *rest = format + MIN(strlen(wanted), strlen(format));
    rest += strncasecmp(rest, ".%f", 3) == 0 ? 3 : 0;
    clock->kind = CLOCK_DIGITS;
    return (clock->months > 0 || clock->unit == DAY) &&
           strncasecmp(format, wanted, strlen(wanted)) == 0 && !rest[strspn(rest, " ")];
}

static bool parse(const char *units, const char *calendar, struct clock *clock, struct error *error)
{
    const char *rest;
    if (!find_link(units, &rest) || !starts_with_duration(units, clock))
        return FAIL(error, "its times are in '%s', which is no unit of time since a date%s", units,
                    units_trouble());
    if (!calendar_parse(calendar, &clock->calendar))
        return FAIL(error, "its calendar '%s' is not one of the CF conventions", calendar);
    clock->kind = clock->months > 0 ? CLOCK_MONTHS : CLOCK_EVEN;
    if (*rest == '%')
        return parse_digits(rest, clock) ||
               FAIL(error, "its times are in '%s', which is not like 'day as %%Y%%m%%d.%%f'",
                    units);
    return calendar_parse_instant(clock->calendar, rest, &clock->epoch) ||
           FAIL(error,
                "its times are in '%s', whose epoch is no date in the %s calendar; set the units "
                "with an epoch such as 2001-02-03 04:05 +01:00",
                units, calendar_name(clock->calendar));
}

bool clock_parse(const char *units, const char *calendar, struct clock *clock, struct error *error)
{
    *clock = (struct clock){.unit = SECOND, .has_dates = true};
    if (!parse(units, calendar, clock, error))
        *clock = (struct clock){.unit = clock->unit};
    return clock->has_dates;
}

/* The leap seconds of UTC before a date, or with `are_counted` before an instant that includes
 * them. A leap second itself is taken for the second before it. */
static instant leap_seconds(const struct clock *clock, instant when, bool are_counted)
{
    /* The months that began right after one. */
    static const int months[] = {197207, 197301, 197401, 197501, 197601, 197701, 197801,
                                 197901, 198001, 198107, 198207, 198307, 198507, 198801,
                                 199001, 199101, 199207, 199307, 199407, 199601, 199707,
                                 199901, 200601, 200901, 201207, 201507, 201701};
    instant leaps = 0;
    for (size_t i = 0; clock->calendar == CALENDAR_UTC && i < COUNT_OF(months); i++)
        if (when - (are_counted ? leaps : 0) >=
            DAY * calendar_day_number(CALENDAR_UTC, months[i] / 100, months[i] % 100, 1))
            leaps += SECOND;
    return leaps;
}

/* The instant of a whole number, and the length of the unit that starts there. */
static instant start_of_unit(const struct clock *clock, int128 whole, instant *length)
{
    const enum calendar calendar = clock->calendar;
    *length = clock->unit;
    if (clock->kind == CLOCK_EVEN)
        return clock->epoch + whole * clock->unit;
    if (clock->kind == CLOCK_MONTHS) {
        const int64_t months = (int64_t)whole * clock->months;
        const instant start = calendar_add_months(calendar, clock->epoch, months);
        *length = calendar_add_months(calendar, clock->epoch, months + clock->months) - start;
        return start;
    }
    const int64_t digits = clock->months == 12  ? llabs((int64_t)whole) * 10000 + 101
                           : clock->months == 1 ? llabs((int64_t)whole) * 100 + 1
                                                : llabs((int64_t)whole);
    char text[64];
    instant start;
    snprintf(text, sizeof text, "%s%d-%d-%d", whole < 0 ? "-" : "",
             (int)MIN(digits / 10000, INT32_MAX), (int)(digits / 100 % 100), (int)(digits % 100));
    if (!calendar_parse_instant(calendar, text, &start))
        return NO_INSTANT;
    if (clock->months > 0)
        *length = calendar_add_months(calendar, start, clock->months) - start;
    return start;
}

/* Half of the step from one number of the type to the next. */
static instant clock_precision(const struct clock *clock, long double number, enum dtype type)
{
    const int bits = type == DTYPE_FLOAT64   ? DBL_MANT_DIG
                     : type == DTYPE_FLOAT32 ? FLT_MANT_DIG
                                             : 11;
    if (!dtype_is_float(type) || number == 0 ||
        !(fabsl(number) * clock->unit < (long double)LATEST_INSTANT))
        return 0;
    return (instant)ldexpl(clock->unit, ilogbl(number) - bits);
}

static instant nearest_multiple(instant when, instant step)
{
    const instant rest = (when % step + step) % step;
    return when - rest + (2 * rest >= step ? step : 0);
}

static bool is_within(instant a, instant b, instant distance)
{
    return a - b < distance && b - a < distance;
}

static instant roundest(instant when, instant precision)
{
    static const int seconds[] = {86400, 43200, 21600, 10800, 3600, 1800,
                                  900,   600,   300,   60,    30,   10};
    if (precision == 0 || (precision <= SECOND && when % SECOND == 0))
        return when;
    for (size_t i = 0; i < COUNT_OF(seconds) && precision > SECOND / 2; i++)
        if (is_within(nearest_multiple(when, seconds[i] * SECOND), when, precision))
            return nearest_multiple(when, seconds[i] * SECOND);
    instant step = SECOND;
    while (step > 1 && !is_within(nearest_multiple(when, step), when, precision))
        step /= 10;
    return nearest_multiple(when, step);
}

instant clock_instant(const struct clock *clock, long double number, enum dtype type)
{
    /* The fraction of a date in digits counts forwards in years before 0 too. */
    const long double whole = clock->kind == CLOCK_DIGITS ? truncl(number) : floorl(number);
    if (!(2 * fabsl(number) * clock->unit < (long double)LATEST_INSTANT))
        return NO_INSTANT;
    instant length, when = start_of_unit(clock, (int128)whole, &length);
    if (when == NO_INSTANT)
        return NO_INSTANT;
    when += (instant)roundl(fabsl(number - whole) * length);
    if (clock->kind == CLOCK_EVEN) {
        when += leap_seconds(clock, clock->epoch, false);
        when -= leap_seconds(clock, when, true);
    }

    /* A float64 was often computed in several steps, each of which rounded. Its error is still far
     * below the distance between any two times, so it may be taken for a whole second from further
     * off. */
    const instant precision = clock_precision(clock, number, type),
                  slack = MAX(4 * precision, clock->unit >= MINUTE ? SECOND / 1000000 : 0),
                  second = nearest_multiple(when, SECOND);
    if (type == DTYPE_FLOAT64 && slack < SECOND / 2 && is_within(second, when, slack))
        return second;
    return roundest(when, precision);
}

void clock_instants(const struct clock *clock, const long double *number, uint64_t count,
                    enum dtype type, instant *instants, instant *precision)
{
    /* Whole numbers of whole seconds, which most times are, need no rounding. */
    const bool counts_seconds = clock->kind == CLOCK_EVEN && clock->calendar != CALENDAR_UTC &&
                                clock->unit % SECOND == 0 && clock->epoch % SECOND == 0 &&
                                clock->unit <= DAY &&
                                (type == DTYPE_FLOAT64 || !dtype_is_float(type));
    long double largest = 0;
    for (uint64_t i = 0; i < count; i++) {
        const double near = (double)number[i];
        instants[i] = counts_seconds && fabs(near) < 0x1p32 && (double)(int64_t)near == number[i]
                          ? clock->epoch + (int64_t)near * clock->unit
                          : clock_instant(clock, number[i], type);
        if (instants[i] != NO_INSTANT && fabsl(number[i]) > largest)
            largest = fabsl(number[i]);
    }
    *precision = MAX(*precision, clock_precision(clock, largest, type));
}

long double clock_number(const struct clock *clock, instant when)
{
    if (when == NO_INSTANT)
        return NAN;
    if (clock->kind == CLOCK_EVEN) {
        const instant passed = when + leap_seconds(clock, when, false) - clock->epoch -
                               leap_seconds(clock, clock->epoch, false),
                      whole = passed / clock->unit;
        return (long double)whole + (long double)(passed % clock->unit) / (long double)clock->unit;
    }
    const struct date date = calendar_date(clock->calendar, when),
                      epoch = calendar_date(clock->calendar, clock->epoch);
    const int64_t year = calendar_written_year(clock->calendar, date.year);
    const int sign = clock->kind == CLOCK_DIGITS && year < 0 ? -1 : 1;
    int64_t whole = (llabs(year) * 100 + date.month) * 100 + date.day;
    instant length;
    if (clock->kind == CLOCK_DIGITS)
        whole = sign * whole / (clock->months == 12 ? 10000 : clock->months == 1 ? 100 : 1);
    else
        whole = (12 * (date.year - epoch.year) + date.month - epoch.month) / clock->months;
    while (clock->kind == CLOCK_MONTHS && start_of_unit(clock, whole, &length) > when)
        whole--;
    const instant start = start_of_unit(clock, whole, &length);
    return (long double)whole + sign * (long double)(when - start) / (long double)length;
}

/* From the numbers of one clock to those of another. False unless that is a factor and a shift. */
static bool clock_conversion(const struct clock *from, const struct clock *to,
                             struct conversion *conversion)
{
    *conversion = (struct conversion){1, 0};
    if (!from->has_dates || !to->has_dates || !calendars_agree(from->calendar, to->calendar))
        return false;
    if (from->kind == to->kind && from->unit == to->unit && from->epoch == to->epoch &&
        from->calendar == to->calendar)
        return true;
    *conversion = (struct conversion){(long double)from->unit / (long double)to->unit,
                                      clock_number(to, from->epoch)};
    return from->kind == CLOCK_EVEN && to->kind == CLOCK_EVEN &&
           (from->calendar == CALENDAR_UTC) == (to->calendar == CALENDAR_UTC);
}

bool units_convert_dated(const char *from, const char *from_calendar, const char *to,
                         const char *to_calendar, struct conversion *conversion)
{
    struct clock clock[2];
    struct error ignored;
    *conversion = (struct conversion){1, 0};
    if (!units_are_dates(from) || !units_are_dates(to))
        return !units_are_dates(from) && !units_are_dates(to) &&
               units_convert(from, to, conversion);
    return (strcmp(from, to) == 0 && texts_equal(from_calendar, to_calendar)) ||
           (clock_parse(from, from_calendar, &clock[0], &ignored) &&
            clock_parse(to, to_calendar, &clock[1], &ignored) &&
            clock_conversion(&clock[0], &clock[1], conversion));
}
