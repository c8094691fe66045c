#include "src/reduce/moments.h"

#include "src/reduce/estimate.h"

/* p * q - r * s, for normalised values. */
static struct running cross(struct running p, struct running q, struct running r, struct running s)
{
    struct running total = {{0, 0, 0}, 0};
    add_product_of(&total, 1, p, q);
    add_product_of(&total, -1, r, s);
    return normalised(PRODUCT_LEVELS, total);
}

static struct running product(struct running p, struct running q)
{
    static const struct running zero;
    return cross(p, q, zero, zero);
}

static struct running exactly(double value)
{
    return (struct running){{value, 0, 0}, 0};
}

static struct running over(struct running x, struct running y)
{
    return normalised(SUM_LEVELS, quotient_of(x, y));
}

static bool is_zero(struct running x)
{
    return x.level[0] == 0 && x.lost == 0;
}

/* The spreads are `count` times the sums of the products of deviations. */
double moments_estimate(enum figure figure, const struct moments *moments,
                        const struct reduction_terms *terms, bool *is_absent)
{
    const double count = moments->count;
    const struct running a = normalised(SUM_LEVELS, moments->a),
                         b = normalised(SUM_LEVELS, moments->b),
                         spread_a = deviations(a, moments->aa, count),
                         spread_b = deviations(b, moments->bb, count),
                         unit = exactly(terms->slope_unit);
    struct running both = scaled(count, PRODUCT_LEVELS, moments->ab);
    add_product_of(&both, -1, a, b);
    both = normalised(PRODUCT_LEVELS, both);
    *is_absent =
        (figure != FIGURE_COV && is_zero(spread_b)) || (figure == FIGURE_CORR && is_zero(spread_a));
    switch (figure) {
    case FIGURE_SLOPE:
        return nearest_or_nan(over(product(both, unit), spread_b));
    case FIGURE_INTERCEPT:
        return nearest_or_nan(over(cross(a, spread_b, b, both), product(exactly(count), spread_b)));
    case FIGURE_STDERR: {
        const struct running scale = over(unit, spread_b),
                             residual =
                                 over(cross(spread_a, spread_b, both, both), exactly(count - 2));
        return nearest_or_nan(product(normalised(SUM_LEVELS, root_of(residual)), scale));
    }
    case FIGURE_COV:
        return nearest_or_nan(
            over(both, product(exactly(count), exactly(count - (double)terms->ddof))));
    default:
        return nearest_or_nan(
            over(both, normalised(SUM_LEVELS, root_of(product(spread_a, spread_b)))));
    }
}
