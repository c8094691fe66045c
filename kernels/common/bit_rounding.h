/* Rounding floats to fewer bits of mantissa, as --keep-bits does. */
#pragma once

#include "kernels/common/element.h"

/* The bits of a float type's mantissa, without the leading one. */
PORTABLE int mantissa_bits(enum dtype type)
{
    return type == DTYPE_FLOAT64 ? 52 : type == DTYPE_FLOAT32 ? 23 : 10;
}

struct bit_rounding {
    int dropped; /* bits, or 0 if nothing is rounded */
    struct encoding encoding;
    double lowest, highest; /* what lies outside is missing */
};

/* To nearest, with ties to even. An element stays as it is if it is subnormal, not finite or
 * missing, or if it would become so. `type` and `markers` are the encoding's, and may be constants.
 * There is no branch, so that a loop vectorises. */
PORTABLE uint64_t bits_rounded(enum dtype type, int markers, const struct bit_rounding *rounding,
                               uint64_t bits)
{
    const uint64_t below = (UINT64_C(1) << rounding->dropped) - 1,
                   magnitude = UINT64_MAX >> (65 - 8 * dtype_size(type)),
                   infinity = magnitude >> mantissa_bits(type) << mantissa_bits(type),
                   rounded = (bits + below / 2 + (bits >> rounding->dropped & 1)) & ~below;
    const double before = element_real(type, bits), after = element_real(type, rounded);
    bool stays = ((bits & infinity) == 0) | ((bits & magnitude) >= infinity) |
                 ((rounded & magnitude) >= infinity) | (before < rounding->lowest) |
                 (before > rounding->highest) | (after < rounding->lowest) |
                 (after > rounding->highest);
    for (int k = 0; k < markers; k++)
        stays |= (bits == rounding->encoding.marker[k]) | (rounded == rounding->encoding.marker[k]);
    return stays ? bits : rounded;
}
