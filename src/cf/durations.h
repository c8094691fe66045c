/* How long the steps of a time axis are. */
#pragma once

#include "src/cf/times.h"
#include "src/core/view.h"

/* In seconds, for the steps that the pick takes: from their bounds, or else as the calendar's
 * months or years if there is one step in each, or else as the distance between steps that are
 * evenly spaced. Any other axis is refused. */
bool durations_find(const struct times *times, const struct pick *pick, double *seconds,
                    struct error *error);
