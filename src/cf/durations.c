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

instant durations_edge(const struct times *times, const struct step_rule *rule, uint64_t index,
                       int side)
{
    if (rule->kind == STEPS_BY_BOUNDS)
        return times_bound(times, index, side);
    if (rule->kind == STEPS_ARE_EVEN)
        return times_at(times, index) - rule->length / 2 + side * rule->length;
    const enum calendar calendar = times->clock.calendar;
    const struct date date = calendar_date(calendar, times_middle(times, index));
    const instant start =
        calendar_day_number(calendar, date.year, rule->months == 1 ? date.month : 1, 1) * DAY;
    return side ? calendar_add_months(calendar, start, rule->months) : start;
}

bool durations_rule(const struct times *times, struct step_rule *rule, struct error *error)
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
    *rule = (struct step_rule){by_bounds     ? STEPS_BY_BOUNDS
                               : by_calendar ? STEPS_BY_CALENDAR
                                             : STEPS_ARE_EVEN,
                               spacing.months == 1 ? 1 : 12, spacing.shortest};
    return by_bounds || by_calendar || spacing.is_even ||
           FAIL(error, "duration: its times have no bounds that meet, and are neither evenly "
                       "spaced nor one for each month or year");
}

bool durations_find(const struct times *times, const struct pick *pick, double *seconds,
                    struct error *error)
{
    struct step_rule rule;
    if (!durations_rule(times, &rule, error))
        return false;
    for (uint64_t i = 0; i < pick->count; i++) {
        const uint64_t index = pick_index(pick, i);
        const instant length =
            durations_edge(times, &rule, index, 1) - durations_edge(times, &rule, index, 0);
        seconds[i] = (double)((long double)length / SECOND);
    }
    return true;
}
