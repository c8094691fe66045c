#include "src/cf/times.h"

#include "src/core/real.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void times_free(struct times *times)
{
    free(times->path);
    free(times->bounds_path);
    free(times->units);
    free(times->calendar);
    sequence_free(&times->value);
    sequence_free(&times->bounds[0]);
    sequence_free(&times->bounds[1]);
    memset(times, 0, sizeof *times);
}

instant times_bound(const struct times *times, uint64_t index, int side)
{
    if (!times->has_bounds)
        return times_at(times, index);
    const instant a = sequence_at(&times->bounds[0], index),
                  b = sequence_at(&times->bounds[1], index);
    return side ? MAX(a, b) : MIN(a, b);
}

bool time_shift_parse(const char *text, struct time_shift *shift, struct error *error)
{
    char *unit;
    const long double number = strtold(text, &unit);
    char *units = text_format("%s since 2000-01-01", unit + strspn(unit, " "));
    struct clock clock;
    const bool ok = unit > text && *unit && fabsl(number) < 1e6L &&
                    clock_parse(units, NULL, &clock, error) &&
                    (clock.months == 0 || number == truncl(number));
    free(units);
    if (ok)
        *shift = clock.months > 0
                     ? (struct time_shift){0, (int64_t)number * clock.months}
                     : (struct time_shift){
                           clock_instant(&clock, number, DTYPE_FLOAT64) - clock.epoch, 0};
    return ok || FAIL_USAGE(error, "'%s' is not a length of time such as -1h, 30min, 1d or 6months",
                            text);
}

void times_shift(struct times *times, struct time_shift shift)
{
    struct sequence *const all[] = {&times->value, &times->bounds[0], &times->bounds[1]};
    for (int k = 0; k < 3; k++) {
        struct sequence moved = {0};
        for (uint64_t i = 0; i < all[k]->count; i++) {
            const instant when = sequence_at(all[k], i);
            sequence_add(&moved, when == NO_INSTANT  ? when
                                 : shift.months != 0 ? calendar_add_months(times->clock.calendar,
                                                                           when, shift.months)
                                                     : when + shift.length);
        }
        sequence_free(all[k]);
        *all[k] = moved;
    }
    times->is_shifted = true;
}

bool times_rise(const struct times *times)
{
    bool rise = true;
    for (uint64_t i = 0; rise && i < times->count; i++)
        rise = times_at(times, i) > (i > 0 ? times_at(times, i - 1) : NO_INSTANT);
    return rise;
}

size_t times_bytes(const struct times *times)
{
    return sequence_bytes(&times->value) + sequence_bytes(&times->bounds[0]) +
           sequence_bytes(&times->bounds[1]);
}

bool times_are_called(const struct times *times, const char *word)
{
    return strcmp(word, "time") == 0 || strcmp(word, basename(times->path)) == 0;
}

bool times_are_dates(const struct times *times, struct error *error)
{
    struct clock clock;
    return times->clock.has_dates || clock_parse(times->units, times->calendar, &clock, error);
}

bool times_agree(const struct times *a, const struct times *b)
{
    if (a->clock.has_dates && b->clock.has_dates)
        return calendars_agree(a->clock.calendar, b->clock.calendar);
    return texts_equal(a->units, b->units) && texts_equal(a->calendar, b->calendar);
}

/* As in a climatology that does not say so, whose January runs from the first year's to the last's.
 */
static bool overlaps_neighbour(const struct times *times, uint64_t index)
{
    const uint64_t other = index > 0 ? index - 1 : times->count > 1;
    const instant a[2] = {times_bound(times, index, 0), times_bound(times, index, 1)},
                  b[2] = {times_bound(times, other, 0), times_bound(times, other, 1)};
    return times_at(times, index) != times_at(times, other) &&
           MIN(a[1], b[1]) - MAX(a[0], b[0]) >= (a[1] - a[0]) / 4;
}

instant times_middle(const struct times *times, uint64_t index)
{
    return times->has_bounds && !times->is_climatology && !overlaps_neighbour(times, index)
               ? (times_bound(times, index, 0) + times_bound(times, index, 1)) / 2
               : times_at(times, index);
}

struct phrase times_describe(const struct times *times, instant when)
{
    return times->clock.has_dates && when != NO_INSTANT
               ? calendar_describe(times->clock.calendar, when)
               : text_real((double)clock_number(&times->clock, when));
}
