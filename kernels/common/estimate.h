/* Rounding a figure from running sums, in doubles alone. It is some hundred times as fast as MPFR,
 * and it knows when it cannot tell.
 *
 * Every intermediate value is a `struct running`, whose `lost` bounds its error. The rounding
 * errors of each step are computed exactly, so a value that is exact keeps a bound of zero. That
 * settles exact ties, which are common: half of all sums of two doubles are one. */
#pragma once

#include "kernels/common/running.h"

/* Keeps a bound that is not zero from underflowing to zero in the next steps. */
PORTABLE double bound_product(double bound, double factor)
{
    return bound * fabs(factor) + (bound != 0 ? UNDERFLOW_LOSS : 0);
}

/* Adds factor * sum. */
PORTABLE void add_scaled(struct running *total, double factor, int levels, struct running sum)
{
    running_add_product(total, factor, sum.level[0]);
    running_add_product(total, factor, sum.level[1]);
    if (levels > 2)
        running_add_product(total, factor, sum.level[2]);
    total->lost += bound_product(sum.lost, factor);
}

PORTABLE struct running scaled(double factor, int levels, struct running sum)
{
    struct running product = {{0, 0, 0}, 0};
    add_scaled(&product, factor, levels, sum);
    return product;
}

/* Leaves two levels, the second within half a unit in the last place of the first. */
PORTABLE struct running normalised(int levels, struct running x)
{
    double third = levels > 2 ? two_sum(&x.level[1], x.level[2]) : 0;
    double second = two_sum(&x.level[0], x.level[1]);
    if (levels > 2) {
        x.lost += fabs(two_sum(&second, third));
        second = two_sum(&x.level[0], second);
    }
    return running_of(x.level[0], second, x.lost);
}

/* `x` is normalised, and `n` is a whole number below 2^53. The remainder of such a division is a
 * double, so fma gives it exactly. */
PORTABLE struct running divided(struct running x, double n)
{
    double first = x.level[0] / n, rest = fma(-first, n, x.level[0]);
    double dropped = two_sum(&rest, x.level[1]), second = rest / n;
    double lost = x.lost + fabs(dropped) + fabs(fma(-second, n, rest));
    return running_of(first, second, lost / n + (lost != 0 ? UNDERFLOW_LOSS : 0));
}

/* `x` is normalised, and stands for a value that is not negative. One step of Newton's method from
 * the root of level 0 is within 2^-100 of the root; an error d in x moves that by d / root at most.
 * Near underflow, and below zero, the bound is infinite. */
PORTABLE struct running root_of(struct running x)
{
    double root = sqrt(x.level[0]);
    double step = (fma(-root, root, x.level[0]) + x.level[1]) / (2 * root);
    bool zero = (x.level[0] == 0) & (x.lost == 0);
    double lost = x.level[0] > 0x1p-900 ? x.lost / root + root * 0x1p-100 : INFINITY;
    return running_of(zero ? 0 : root, zero ? 0 : step, zero ? 0 : lost);
}

/* scale * sum + count * offset */
PORTABLE struct running unpacked_sum(struct running sum, double count, double scale, double offset)
{
    struct running total = scaled(scale, SUM_LEVELS, sum);
    running_add_product(&total, count, offset);
    return normalised(PRODUCT_LEVELS, total);
}

/* scale * products + offset * weights */
PORTABLE struct running unpacked_products(struct running products, struct running weights,
                                          double scale, double offset)
{
    struct running total = scaled(scale, PRODUCT_LEVELS, products);
    add_scaled(&total, offset, SUM_LEVELS, weights);
    return normalised(PRODUCT_LEVELS, total);
}

/* count * squares - sum^2, which is count times the squared deviations from the mean. */
PORTABLE struct running deviations(struct running sum, struct running squares, double count)
{
    const double high = sum.level[0], low = sum.level[1];
    struct running total = scaled(count, PRODUCT_LEVELS, squares);
    running_add_product(&total, -high, high);
    running_add_product(&total, -2 * high, low);
    running_add_product(&total, -low, low);
    total.lost += bound_product(sum.lost, 2 * (fabs(high) + fabs(low) + sum.lost));
    return normalised(PRODUCT_LEVELS, total);
}

/* scale^2 * x, for a normalised x. */
PORTABLE struct running scaled_twice(double scale, struct running x)
{
    return normalised(PRODUCT_LEVELS, scaled(scale, PRODUCT_LEVELS, scaled(scale, SUM_LEVELS, x)));
}

/* scale^2 * squares + offset * (2 * scale * sum + count * offset) */
PORTABLE struct running unpacked_squares(struct running sum, struct running squares, double count,
                                         double scale, double offset)
{
    struct running total = scaled_twice(scale, squares);
    add_scaled(&total, offset, SUM_LEVELS, unpacked_sum(sum, count, 2 * scale, offset));
    return normalised(PRODUCT_LEVELS, total);
}

/* Adds factor * a * b, for normalised values and a factor of 1 or -1. */
PORTABLE void add_product_of(struct running *total, double factor, struct running a,
                             struct running b)
{
    add_scaled(total, factor * a.level[0], SUM_LEVELS, b);
    add_scaled(total, factor * a.level[1], SUM_LEVELS, b);
    total->lost += bound_product(a.lost, fabs(b.level[0]) + fabs(b.level[1]) + b.lost);
}

/* x / y, for normalised values. What the first quotient leaves is divided by y's first level alone.
 * While y's bound is below a quarter of that, the true divisor is more than half of it. */
PORTABLE struct running quotient_of(struct running x, struct running y)
{
    const double divisor = y.level[0], first = x.level[0] / divisor;
    add_scaled(&x, -first, SUM_LEVELS, y);
    x = normalised(PRODUCT_LEVELS, x);
    const double rest = x.level[0], second = rest / divisor;
    const double lost = x.lost + fabs(x.level[1]) + fabs(fma(-second, divisor, rest)) +
                        bound_product(fabs(y.level[1]) + y.lost, second) * (second != 0);
    const bool tiny = (rest != 0) & ((fabs(rest) < 0x1p-900) | (fabs(second) < 0x1p-900));
    const double bound = 2 * (lost + (tiny ? UNDERFLOW_LOSS : 0)) / fabs(divisor) +
                         (((lost != 0) | tiny) ? UNDERFLOW_LOSS : 0);
    return running_of(first, second, 4 * y.lost < fabs(divisor) ? bound : INFINITY);
}

/* (weights * squares - products^2) / (weights * (weights - ddof)), for normalised sums. NaN unless
 * the weights are surely above `ddof`. */
PORTABLE struct running weighted_variance(struct running weights, struct running products,
                                          struct running squares, double ddof)
{
    struct running above = {{0, 0, 0}, 0}, below = above, fewer = weights;
    running_add(PRODUCT_LEVELS, &fewer, 0, -ddof);
    fewer = normalised(PRODUCT_LEVELS, fewer);
    add_product_of(&above, 1, weights, squares);
    add_product_of(&above, -1, products, products);
    add_product_of(&below, 1, weights, fewer);
    below.lost = fewer.level[0] > 0 ? below.lost : NAN;
    return quotient_of(normalised(PRODUCT_LEVELS, above), normalised(PRODUCT_LEVELS, below));
}

/* The double nearest to a value in two levels, or NaN if its bound leaves a choice.
 *
 * The bound was itself rounded on the way, in at most 2^50 additions, which cannot have halved it.
 * Adding the margin to level 1 rounds too, by less than the margin's second term. */
PORTABLE double nearest_or_nan(struct running x)
{
    double margin = x.lost != 0 ? 4 * x.lost + fabs(x.level[1]) * 0x1p-51 : 0;
    double above = x.level[0] + (x.level[1] + margin), below = x.level[0] + (x.level[1] - margin);
    bool sure = above == below;
    return (sure & is_finite(above)) ? above + 0.0 : NAN;
}
