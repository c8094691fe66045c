/* Estimates of the figures that come of the moments of pairs; see estimate.h for the method. */
#pragma once

#include "kernels/common/estimate.h"
#include "src/reduce/reduction.h"

/* Of the values `a`, and `b` beside them, which for a trend is the coordinate. */
struct moments {
    struct running a, b, aa, bb, ab;
    double count;
};

/* p * q - r * s, for normalised values. */
PORTABLE struct running cross_product(struct running p, struct running q, struct running r,
                                      struct running s)
{
    struct running total = {{0, 0, 0}, 0};
    add_product_of(&total, 1, p, q);
    add_product_of(&total, -1, r, s);
    return normalised(PRODUCT_LEVELS, total);
}

PORTABLE struct running product_of(struct running p, struct running q)
{
    struct running total = {{0, 0, 0}, 0};
    add_product_of(&total, 1, p, q);
    return normalised(PRODUCT_LEVELS, total);
}

PORTABLE struct running times_number(struct running x, double factor)
{
    return normalised(PRODUCT_LEVELS, scaled(factor, SUM_LEVELS, x));
}

PORTABLE struct running ratio_of(struct running x, struct running y)
{
    return normalised(SUM_LEVELS, quotient_of(x, y));
}

PORTABLE bool is_surely_zero(struct running x)
{
    return (x.level[0] == 0) & (x.lost == 0);
}

/* NaN if the bounds leave a choice. `*is_absent` is set where it is sure that there is no value.
 * The spreads are `count` times the sums of the products of deviations. */
PORTABLE double moments_estimate(enum figure figure, struct moments moments, double ddof,
                                 struct slope_unit unit, bool *is_absent)
{
    const double count = moments.count;
    const struct running a = normalised(SUM_LEVELS, moments.a),
                         b = normalised(SUM_LEVELS, moments.b),
                         spread_a = deviations(a, moments.aa, count),
                         spread_b = deviations(b, moments.bb, count);
    struct running both = scaled(count, PRODUCT_LEVELS, moments.ab), value;
    add_product_of(&both, -1, a, b);
    both = normalised(PRODUCT_LEVELS, both);
    const bool a_is_constant = is_surely_zero(spread_a), b_is_constant = is_surely_zero(spread_b);
    *is_absent =
        ((figure != FIGURE_COV) & b_is_constant) | ((figure == FIGURE_CORR) & a_is_constant);
    if (figure == FIGURE_SLOPE || figure == FIGURE_STDERR) {
        const struct running residual =
            divided(cross_product(spread_a, spread_b, both, both), count - 2);
        value = figure == FIGURE_SLOPE
                    ? both
                    : normalised(SUM_LEVELS, root_of(normalised(SUM_LEVELS, residual)));
        value = ratio_of(times_number(value, unit.above), times_number(spread_b, unit.below));
    } else if (figure == FIGURE_INTERCEPT) {
        value = ratio_of(cross_product(a, spread_b, b, both), times_number(spread_b, count));
    } else if (figure == FIGURE_COV) {
        value = divided(normalised(SUM_LEVELS, divided(both, count)), count - ddof);
    } else {
        value = ratio_of(both, normalised(SUM_LEVELS, root_of(product_of(spread_a, spread_b))));
    }
    return nearest_or_nan(value);
}
