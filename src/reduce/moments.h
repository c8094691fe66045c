/* Estimates of the figures that come of the moments of pairs; see estimate.h for the method. */
#pragma once

#include "src/reduce/reduction.h"

/* Of the values `a`, and `b` beside them, which for a trend is the coordinate. */
struct moments {
    struct running a, b, aa, bb, ab;
    double count;
};

/* NaN if the bounds leave a choice. `*is_absent` is set where it is sure that there is no value. */
double moments_estimate(enum figure figure, const struct moments *moments,
                        const struct reduction_terms *terms, bool *is_absent);
