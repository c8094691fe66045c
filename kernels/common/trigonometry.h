/* sin, cos, tan and atan2, made as the functions in exponential.h are. */
#pragma once

#include "kernels/common/exponential.h"

#define HALF_PI pair_of(0x1.921fb54442d18p0, 0x1.1a62633145c07p-54)

/* So many quarter turns, of which only the last two bits count, and a rest of about pi / 4 at most.
 * No double is nearer than 2^-62 to a multiple of pi / 2, so the rest needs an error below 2^-122.
 */
struct angle {
    uint64_t quarters;
    struct pair rest;
};

PORTABLE bool angle_is_huge(double x)
{
    return fabs(x) >= 0x1p30 && is_finite(x);
}

/* For one that is not huge. It takes pi / 2 in three doubles, and the first step is exact. */
PORTABLE struct angle angle_of(double x)
{
    const double quarters = rint(x * 0x1.45f306dc9c883p-1);
    struct pair middle = pair_of_product(-quarters, HALF_PI.low);
    middle.low = fma(quarters, 0x1.f1976b7ed8fbcp-110, middle.low);
    const struct angle angle = {bits_of_double(quarters + INTEGER_SHIFT),
                                pair_add(pair_of(fma(-quarters, HALF_PI.high, x), 0), middle)};
    return angle;
}

/* Multiplies x, a whole number times 2^exponent, by 192 bits of 2 / pi. The bits before those would
 * add only whole turns. The product's top two bits are then the quarters. */
PORTABLE struct angle angle_of_huge(double x)
{
    /* A word of zeros stands before the binary point. */
    const uint64_t two_over_pi[] = {0,
                                    0xa2f9836e4e441529,
                                    0xfc2757d1f534ddc0,
                                    0xdb6295993c439041,
                                    0xfe5163abdebbc561,
                                    0xb7246e3a424dd2e0,
                                    0x06492eea09d1921c,
                                    0xfe1deb1cb129a73e,
                                    0xe88235f52ebb4484,
                                    0xe99c7026b45f7e41,
                                    0x3991d639835339f4,
                                    0x9c845f8bbdf9283b,
                                    0x1ff897ffde05980f,
                                    0xef2f118b5a0a6d1f,
                                    0x6d367ecf27cb09b7,
                                    0x4f463f669e5fea2d,
                                    0x7527bac7ebe5f17b,
                                    0x3d0739f78a5292ea,
                                    0x6bfb5fb11f8d5d08,
                                    0x56033046fc7b6bab};
    const uint64_t bits = bits_of_double(x), hidden = UINT64_C(1) << 52;
    const uint64_t whole = (bits & (hidden - 1)) | hidden;
    const unsigned skipped = (unsigned)(bits >> 52 & 0x7ff) - 1075 + 62;
    uint64_t word[3];
    for (int i = 0; i < 3; i++) {
        const uint64_t *at = two_over_pi + skipped / 64 + i;
        word[i] = (uint64_t)(((uint128)at[0] << 64 | at[1]) << skipped % 64 >> 64);
    }
    const uint128 low = (uint128)whole * word[2];
    const uint128 high =
        (uint128)whole * word[1] + (low >> 64) + ((uint128)(whole * word[0]) << 64);
    const int128 fraction = (int128)(high << 2 | (uint64_t)low >> 62);
    const uint128 size = fraction < 0 ? -(uint128)fraction : (uint128)fraction;
    struct pair turn = pair_of_sum((double)(uint64_t)(size >> 86) * 0x1p-42,
                                   (double)((uint64_t)(size >> 43) & 0x7ffffffffff) * 0x1p-85);
    turn = pair_add(turn, pair_of((double)((uint64_t)size & 0x7ffffffffff) * 0x1p-128, 0));
    const uint64_t quarters = (uint64_t)(high >> 126) + (fraction < 0);
    const struct pair rest = pair_multiply(turn, HALF_PI);
    const struct angle angle = {x < 0 ? 0 - quarters : quarters,
                                (fraction < 0) != (x < 0) ? pair_negated(rest) : rest};
    return angle;
}

PORTABLE struct pair sine_near_zero(struct pair x)
{
    const struct pair square = pair_multiply(x, x), cube = pair_multiply(square, x);
    const double z = square.high;
    double series = 1 / 355687428096000.0;
    series = fma(series, z, -1 / 1307674368000.0);
    series = fma(series, z, 1 / 6227020800.0);
    series = fma(series, z, -1 / 39916800.0);
    series = fma(series, z, 1 / 362880.0);
    series = fma(series, z, -1 / 5040.0);
    series = fma(series, z, 1 / 120.0);
    struct pair rest = pair_multiply(cube, pair_of(-1 / 6.0, -0x1.5555555555555p-57));
    rest.low = fma(series, cube.high * z, rest.low);
    return pair_add(x, rest);
}

PORTABLE struct pair cosine_near_zero(struct pair x)
{
    const struct pair square = pair_multiply(x, x);
    const double z = square.high;
    double series = -1 / 6402373705728000.0;
    series = fma(series, z, 1 / 20922789888000.0);
    series = fma(series, z, -1 / 87178291200.0);
    series = fma(series, z, 1 / 479001600.0);
    series = fma(series, z, -1 / 3628800.0);
    series = fma(series, z, 1 / 40320.0);
    series = fma(series, z, -1 / 720.0);
    series = fma(series, z, 1 / 24.0);
    return pair_add(pair_of(1, 0),
                    pair_of(-z / 2, fma(series, z * (z + 2 * square.low), -square.low / 2)));
}

/* The sine of an angle that is `further` quarter turns on: with 1, the cosine. */
PORTABLE struct pair sine_of(struct angle angle, uint64_t further)
{
    const uint64_t quarters = angle.quarters + further, sign = quarters >> 1 << 63;
    const struct pair value =
        pair_choose(quarters & 1, cosine_near_zero(angle.rest), sine_near_zero(angle.rest));
    return pair_of(double_of_bits(bits_of_double(value.high) ^ sign),
                   double_of_bits(bits_of_double(value.low) ^ sign));
}

/* These three take x and its angle. Near zero the result is x itself, which keeps a zero's sign. */
PORTABLE double real_sin(double x, struct angle angle)
{
    return fabs(x) < 0x1p-30 ? x : sine_of(angle, 0).high;
}

PORTABLE double real_cos(struct angle angle)
{
    return sine_of(angle, 1).high;
}

PORTABLE double real_tan(double x, struct angle angle)
{
    return fabs(x) < 0x1p-30 ? x : pair_value(pair_divide(sine_of(angle, 0), sine_of(angle, 1)));
}

/* atan(small / large), for magnitudes. It is atan(c) + atan(t), where c is 0, 1/2 or 1, and
 * t = (small - c * large) / (large + c * small) is at most 1/4. */
PORTABLE struct pair arctangent_of_ratio(double small, double large)
{
    const double ratio = small == large ? (large == 0 ? 0 : 1) : small / large;
    const double scale = safe_scale(large), c = ratio < 0.25 ? 0 : ratio < 0.72 ? 0.5 : 1;
    const double a = ratio == 1 ? 1 : small * scale, b = ratio == 1 ? 1 : large * scale;
    const struct pair t = pair_divide(pair_of_sum(a, -c * b), pair_of_sum(b, c * a));
    const double z = t.high * t.high;
    double series = -1 / 27.0;
    series = fma(series, z, 1 / 25.0);
    series = fma(series, z, -1 / 23.0);
    series = fma(series, z, 1 / 21.0);
    series = fma(series, z, -1 / 19.0);
    series = fma(series, z, 1 / 17.0);
    series = fma(series, z, -1 / 15.0);
    series = fma(series, z, 1 / 13.0);
    series = fma(series, z, -1 / 11.0);
    series = fma(series, z, 1 / 9.0);
    series = fma(series, z, -1 / 7.0);
    series = fma(series, z, 1 / 5.0);
    series = fma(series, z, -1 / 3.0);
    const struct pair base =
        pair_choose(c == 0.5, pair_of(0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56),
                    pair_of(c * HALF_PI.high / 2, c * HALF_PI.low / 2));
    const struct pair sum = pair_add(base, pair_of(t.high, fma(series * t.high - t.low, z, t.low)));
    return pair_choose(ratio < 0x1p-60, pair_of(ratio, 0), sum);
}

PORTABLE double real_atan2(double y, double x)
{
    const bool steep = fabs(y) > fabs(x), left = copysign(1.0, x) < 0;
    const struct pair part = arctangent_of_ratio(fabs(steep ? x : y), fabs(steep ? y : x));
    const double quarters = steep ? 1 : left ? 2 : 0;
    const struct pair whole = pair_of(quarters * HALF_PI.high, quarters * HALF_PI.low);
    return copysign(pair_add(whole, pair_choose(steep != left, pair_negated(part), part)).high, y);
}
