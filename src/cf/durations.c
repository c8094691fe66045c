#include "src/cf/durations.h"

#include <stdlib.h>
#include <sys/param.h>

/* What the steps of a whole axis have in common. */
struct spacing {
    instant shortest;      /* distance between two */
    bool is_even;          /* every distance is a multiple of that */
    int64_t months, years; /* the fewest changes of those from one step to the next */
    bool bounds_are_cut;   /* they leave small gaps, as where they are the first and last of finer
                              times */
    bool bounds_are_empty;
};

static int64_t month_of(const struct times *times, uint64_t index)
{
    const struct date date = calendar_date(times->clock.calendar, times_middle(times, index));
    return 12 * date.year + date.month - 1;
}

static instant distance_to(const struct times *times, uint64_t index)
{
    const instant step = times_at(times, index) - times_at(times, index - 1);
    return MAX(step, -step);
}

static struct spacing spacing_of(const struct times *times)
{
    struct spacing spacing = {LATEST_INSTANT, times->count > 1, INT64_MAX, INT64_MAX, false, false};
    int64_t month = 0;
    for (uint64_t i = 0; i < times->count; i++) {
        const int64_t month_before = month;
        month = month_of(times, i);
        spacing.bounds_are_empty |= times_bound(times, i, 0) == times_bound(times, i, 1);
        if (i == 0)
            continue;
        const instant gap = times_bound(times, i, 0) - times_bound(times, i - 1, 1);
        const instant distance = distance_to(times, i);
        spacing.years = MIN(spacing.years, llabs(month / 12 - month_before / 12));
        spacing.shortest = MIN(spacing.shortest, distance);
        spacing.months = MIN(spacing.months, llabs(month - month_before));
        spacing.bounds_are_cut |= gap > MAX(times->precision, SECOND) &&
                                  2 * gap <= distance + DAY / 8 * (spacing.months > 0);
    }
    for (uint64_t i = 1; i < times->count && spacing.shortest > 0; i++)
        spacing.is_even &= distance_to(times, i) % spacing.shortest == 0;
    spacing.is_even &= spacing.shortest > 0;
    return spacing;
}

/* Of the month, or of the year, that a step lies in. */
static instant calendar_length(const struct times *times, uint64_t index, int months)
{
    const enum calendar calendar = times->clock.calendar;
    const struct date date = calendar_date(calendar, times_middle(times, index));
    const instant start =
        calendar_day_number(calendar, date.year, months == 1 ? date.month : 1, 1) * DAY;
    return calendar_add_months(calendar, start, months) - start;
}

bool durations_find(const struct times *times, const struct pick *pick, double *seconds,
                    struct error *error)
{
    if (!times_are_dates(times, error))
        return false;
    for (uint64_t i = 0; i < times->count; i++)
        if (times_at(times, i) == NO_INSTANT)
            return FAIL(error, "duration: one of its times is missing");
    const struct spacing spacing = spacing_of(times);
    const bool by_bounds = times->has_bounds && !times->is_climatology &&
                           !spacing.bounds_are_empty && !spacing.bounds_are_cut,
               by_calendar = (spacing.months == 1 && spacing.shortest >= 27 * DAY) ||
                             (spacing.years == 1 && spacing.shortest >= 354 * DAY);
    if (!by_bounds && !by_calendar && !spacing.is_even)
        return FAIL(error, "duration: its times have no bounds that meet, and are neither evenly "
                           "spaced nor one for each month or year");
    for (uint64_t i = 0; i < pick->count; i++) {
        const uint64_t index = pick_index(pick, i);
        const instant length =
            by_bounds     ? times_bound(times, index, 1) - times_bound(times, index, 0)
            : by_calendar ? calendar_length(times, index, spacing.months == 1 ? 1 : 12)
                          : spacing.shortest;
        seconds[i] = (double)((long double)length / SECOND);
    }
    return true;
}
