/* A sum in a few doubles that knows how far from exact it is.
 *
 * What an addition to one level rounds off goes to the next. What the last level rounds off is
 * dropped, and its magnitude is added to `lost`. So the exact sum lies within `lost` of the sum of
 * the levels, apart from the rounding of `lost` itself, and for ordinary data `lost` stays zero.
 *
 * NaN and infinities among the terms stay in level 0, where they follow IEEE 754. An overflow of
 * finite terms leaves `lost` not finite, and then nothing is known of the sum. */
#pragma once

#include "kernels/common/portable.h"

/* Two levels hold 106 bits: a sum of doubles that differ by a factor of 2^50 or so. A product has
 * 106 bits by itself, and so gets a third. */
enum { SUM_LEVELS = 2, PRODUCT_LEVELS = 3 };

struct running {
    double level[PRODUCT_LEVELS];
    double lost;
};

/* The rounding error of a product is a double only if it does not reach below 2^-1074, which holds
 * for products from 2^(106 - 1074) on. For a smaller one this much counts as lost. It is more than
 * needed, but no subnormal, with which CPUs are slow. */
#define LEAST_EXACT_PRODUCT 0x1p-968
#define UNDERFLOW_LOSS 0x1p-1000

PORTABLE struct running running_of(double first, double second, double lost)
{
    const struct running sum = {{first, second, 0}, lost};
    return sum;
}

PORTABLE bool is_finite(double value)
{
    return fabs(value) < INFINITY;
}

/* Adds `value` to `*sum` and returns the rounding error (Knuth's two-sum). */
PORTABLE double two_sum(double *sum, double value)
{
    double before = *sum, after = before + value, taken = after - before;
    *sum = after;
    return (before - (after - taken)) + (value - taken);
}

/* Here and below, conditions are joined by & so that the CPU's loops have no branches. */
PORTABLE bool both_finite(double x, double y)
{
    bool first = is_finite(x), second = is_finite(y);
    return first & second;
}

/* two_sum for level 0. */
PORTABLE double two_sum_of_any(double *sum, double value)
{
    bool finite = both_finite(*sum, value);
    double rest = two_sum(sum, value);
    return finite ? rest : 0;
}

PORTABLE double product_error(double x, double y)
{
    double error = fma(x, y, -(x * y));
    return both_finite(x, y) ? error : 0;
}

PORTABLE double product_loss(double x, double y)
{
    bool tiny = fabs(x * y) < LEAST_EXACT_PRODUCT;
    return (tiny & (x != 0) & (y != 0)) ? UNDERFLOW_LOSS : 0;
}

/* `levels` and `first`, the level that takes the value, are constants. */
PORTABLE void running_add(int levels, struct running *sum, int first, double value)
{
    if (first <= 0)
        value = two_sum_of_any(&sum->level[0], value);
    if (first <= 1)
        value = two_sum(&sum->level[1], value);
    if (levels > 2)
        value = two_sum(&sum->level[2], value);
    sum->lost += fabs(value);
}

PORTABLE void running_add_product(struct running *sum, double x, double y)
{
    running_add(PRODUCT_LEVELS, sum, 0, x * y);
    running_add(PRODUCT_LEVELS, sum, 1, product_error(x, y));
    sum->lost += product_loss(x, y);
}

PORTABLE void running_merge(int levels, struct running *into, const struct running *from)
{
    running_add(levels, into, 0, from->level[0]);
    running_add(levels, into, 1, from->level[1]);
    if (levels > 2)
        running_add(levels, into, 2, from->level[2]);
    into->lost += from->lost;
}
