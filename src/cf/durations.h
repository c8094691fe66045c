/* How long the steps of a time axis are. */
#pragma once

#include "src/cf/times.h"
#include "src/core/view.h"

/* What tells where a step begins and ends. */
struct step_rule {
    enum { STEPS_BY_BOUNDS, STEPS_BY_CALENDAR, STEPS_ARE_EVEN } kind;
    int months;     /* of a step, by the calendar */
    instant length; /* of an even one, which has its time in the middle */
};

/* Fails for an axis that durations_find refuses. */
bool durations_rule(const struct times *times, struct step_rule *rule, struct error *error);

/* The start of a step for side 0, and its end for 1. */
instant durations_edge(const struct times *times, const struct step_rule *rule, uint64_t index,
                       int side);

/* In seconds, for the steps that the pick takes: from their bounds, or else as the calendar's
 * months or years if there is one step in each, or else as the distance between steps that are
 * evenly spaced. Any other axis is refused. */
bool durations_find(const struct times *times, const struct pick *pick, double *seconds,
                    struct error *error);
