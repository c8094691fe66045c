/* exp, log, log10, pow, tanh and hypot, within one unit in the last place.
 *
 * The C library's and CUDA's differ in their last bits. These use only operations that IEEE 754
 * defines, and so give the same bits everywhere. Each takes a short range of arguments by its
 * Taylor series, of which the first terms are kept in pairs. None has a branch. */
#pragma once

#include "kernels/common/pair.h"

#define LN2 pair_of(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56)
#define LOG10_E pair_of(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57)

/* Adding this leaves a small whole number in the low bits of the sum. */
#define INTEGER_SHIFT 0x1.8p52

/* For a whole number from -1022 to 1023. */
PORTABLE double power_of_two(double exponent)
{
    return double_of_bits((bits_of_double(exponent + INTEGER_SHIFT) + 1023) << 52);
}

/* exp(x) is 2^twos * (1 + rest). */
struct exponential {
    double twos;
    struct pair rest;
};

/* For |x| up to 800. What is left of x is at most ln(2) / 2, whose 15th term is below 2^-63. */
PORTABLE struct exponential exponential_of(struct pair x)
{
    const double twos = rint(x.high * 0x1.71547652b82fep0);
    const struct pair left = pair_of_sum(fma(-twos, LN2.high, x.high), fma(-twos, LN2.low, x.low));
    const double r = left.high;
    double series = 1 / 87178291200.0;
    series = fma(series, r, 1 / 6227020800.0);
    series = fma(series, r, 1 / 479001600.0);
    series = fma(series, r, 1 / 39916800.0);
    series = fma(series, r, 1 / 3628800.0);
    series = fma(series, r, 1 / 362880.0);
    series = fma(series, r, 1 / 40320.0);
    series = fma(series, r, 1 / 5040.0);
    series = fma(series, r, 1 / 720.0);
    series = fma(series, r, 1 / 120.0);
    series = fma(series, r, 1 / 24.0);
    series = fma(series, r, 1 / 6.0);
    struct pair square = pair_of_product(r, r / 2);
    square.low = fma(series, r * r * r, square.low + left.low * r);
    const struct exponential result = {twos, pair_add(left, square)};
    return result;
}

/* The power of two is applied in halves, since it may be beyond a double's exponents. */
PORTABLE double exp_of_pair(struct pair x)
{
    const bool beyond = fabs(x.high) > 800;
    const struct exponential e =
        exponential_of(pair_choose(beyond, pair_of(copysign(800.0, x.high), 0), x));
    const struct pair sum = pair_of_sum(1, e.rest.high);
    const double half = floor(e.twos / 2);
    return (sum.high + (sum.low + e.rest.low)) * power_of_two(half) * power_of_two(e.twos - half);
}

PORTABLE double real_exp(double x)
{
    return exp_of_pair(pair_of(x, 0));
}

/* (exp(2x) - 1) / (exp(2x) + 1), which is 1 to the last bit from 20 on. */
PORTABLE double real_tanh(double x)
{
    const double size = fabs(x);
    const struct exponential e = exponential_of(pair_of(size > 20 ? 40 : 2 * size, 0));
    const double scale = power_of_two(e.twos);
    const struct pair above =
        pair_add(pair_of_sum(scale, -1), pair_of(scale * e.rest.high, scale * e.rest.low));
    const double value = pair_value(pair_divide(above, pair_add(above, pair_of(2, 0))));
    return size < 0x1p-30 ? x : copysign(value, x);
}

/* For a finite x above 0, to 2^-68 of the result, as pow needs. With x = 2^twos * m and m within a
 * factor of sqrt(2) of 1, log(m) is 2 * (s + s^3 / 3 + s^5 / 5 ...) for s = (m - 1) / (m + 1). */
PORTABLE struct pair log_as_pair(double x)
{
    const bool subnormal = x < 0x1p-1022;
    const uint64_t bits = bits_of_double(subnormal ? x * 0x1p54 : x), one = bits_of_double(1);
    const uint64_t biased = (bits + (one - bits_of_double(M_SQRT1_2))) >> 52;
    const double m = double_of_bits(bits - (biased << 52) + one);
    const double twos = double_of_bits(bits_of_double(INTEGER_SHIFT) + biased) -
                        (INTEGER_SHIFT + 1023) - (subnormal ? 54 : 0);
    const struct pair s = pair_divide(pair_of(m - 1, 0), pair_of_sum(m, 1));
    const struct pair square = pair_multiply(s, s);
    const double z = square.high;
    double series = 1 / 27.0;
    series = fma(series, z, 1 / 25.0);
    series = fma(series, z, 1 / 23.0);
    series = fma(series, z, 1 / 21.0);
    series = fma(series, z, 1 / 19.0);
    series = fma(series, z, 1 / 17.0);
    series = fma(series, z, 1 / 15.0);
    series = fma(series, z, 1 / 13.0);
    series = fma(series, z, 1 / 11.0);
    series = fma(series, z, 1 / 9.0);
    series = fma(series, z, 1 / 7.0);
    struct pair sum = pair_add(pair_of(0.2, -0x1.999999999999ap-57), pair_of(series * z, 0));
    sum = pair_add(pair_of(1 / 3.0, 0x1.5555555555555p-56), pair_multiply(sum, square));
    sum = pair_add(s, pair_multiply(sum, pair_multiply(square, s)));
    return pair_add(pair_multiply(pair_of(twos, 0), LN2), pair_of(2 * sum.high, 2 * sum.low));
}

PORTABLE double with_special_logs(double x, double usual)
{
    return x == 0 ? -INFINITY : x < 0 ? NAN : x < INFINITY ? usual : x;
}

PORTABLE double real_log(double x)
{
    return with_special_logs(x, log_as_pair(x).high);
}

PORTABLE double real_log10(double x)
{
    return with_special_logs(x, pair_value(pair_multiply(log_as_pair(x), LOG10_E)));
}

/* exp(y * log |x|), with the signs and special values of C's pow. */
PORTABLE double real_pow(double x, double y)
{
    const double size = fabs(x);
    struct pair logarithm = log_as_pair(size);
    logarithm.high = with_special_logs(size, logarithm.high);
    const double magnitude = size == 1 ? 1 : exp_of_pair(pair_multiply(logarithm, pair_of(y, 0)));
    const bool whole = rint(y) == y, odd = whole & (rint(y / 2) != y / 2);
    const bool undefined = (x < 0) & (size < INFINITY) & !whole;
    return y == 0 ? 1 : undefined ? NAN : odd ? copysign(magnitude, x) : magnitude;
}

/* A power of two that brings `size` to where its square is safe. */
PORTABLE double safe_scale(double size)
{
    return size > 0x1p300 ? 0x1p-700 : size < 0x1p-300 ? 0x1p700 : 1;
}

/* The root of the exact squares, corrected by one step of Newton's method. */
PORTABLE double real_hypot(double x, double y)
{
    const double scale = safe_scale(fabs(x) > fabs(y) ? fabs(x) : fabs(y));
    const double a = x * scale, b = y * scale;
    const struct pair squares = pair_add(pair_of_product(a, a), pair_of_product(b, b));
    const double root = sqrt(squares.high);
    const double value = root + (fma(-root, root, squares.high) + squares.low) / (2 * root);
    const bool infinite = (fabs(x) == INFINITY) | (fabs(y) == INFINITY);
    return infinite ? INFINITY : root == 0 ? 0 : value / scale;
}
