/* Rounding a figure from running sums, in doubles alone. It is some hundred times as fast as MPFR,
 * and it knows when it cannot tell.
 *
 * Every intermediate value is a `struct running`, whose `lost` bounds its error. The rounding
 * errors of each step are computed exactly, so a value that is exact keeps a bound of zero. That
 * settles exact ties, which are common: half of all sums of two doubles are one. */
#ifndef CUDIST_ESTIMATE_H
#define CUDIST_ESTIMATE_H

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
    return (struct running){{x.level[0], second, 0}, x.lost};
}

/* `x` is normalised, and `n` is a whole number below 2^53. The remainder of such a division is a
 * double, so fma gives it exactly. */
PORTABLE struct running divided(struct running x, double n)
{
    double first = x.level[0] / n, rest = fma(-first, n, x.level[0]);
    double dropped = two_sum(&rest, x.level[1]), second = rest / n;
    double lost = x.lost + fabs(dropped) + fabs(fma(-second, n, rest));
    return (struct running){{first, second, 0}, lost / n + (lost != 0 ? UNDERFLOW_LOSS : 0)};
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
    return (struct running){{zero ? 0 : root, zero ? 0 : step, 0}, zero ? 0 : lost};
}

/* scale * sum + count * offset */
PORTABLE struct running unpacked_sum(struct running sum, double count, double scale, double offset)
{
    struct running total = scaled(scale, SUM_LEVELS, sum);
    running_add_product(&total, count, offset);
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

#endif
