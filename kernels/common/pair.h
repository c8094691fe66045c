/* Numbers of about 106 bits, as the sum of two doubles. */
#pragma once

#include "kernels/common/running.h"

struct pair {
    double high, low;
};

PORTABLE struct pair pair_of(double high, double low)
{
    struct pair pair = {high, low};
    return pair;
}

/* These two are exact. */
PORTABLE struct pair pair_of_sum(double a, double b)
{
    double low = two_sum(&a, b);
    return pair_of(a, low);
}

PORTABLE struct pair pair_of_product(double a, double b)
{
    return pair_of(a * b, fma(a, b, -(a * b)));
}

PORTABLE double pair_value(struct pair x)
{
    return x.high + x.low;
}

PORTABLE struct pair pair_negated(struct pair x)
{
    return pair_of(-x.high, -x.low);
}

/* Chooses without a branch, so that loops stay vectorised. */
PORTABLE struct pair pair_choose(bool first, struct pair a, struct pair b)
{
    return pair_of(first ? a.high : b.high, first ? a.low : b.low);
}

PORTABLE struct pair pair_add(struct pair a, struct pair b)
{
    struct pair sum = pair_of_sum(a.high, b.high);
    return pair_of_sum(sum.high, sum.low + (a.low + b.low));
}

PORTABLE struct pair pair_multiply(struct pair a, struct pair b)
{
    struct pair product = pair_of_product(a.high, b.high);
    return pair_of(product.high, fma(a.high, b.low, fma(a.low, b.high, product.low)));
}

PORTABLE struct pair pair_divide(struct pair a, struct pair b)
{
    double high = a.high / b.high;
    return pair_of(high, (fma(-high, b.high, a.high) + fma(-high, b.low, a.low)) / b.high);
}
