/* Exact sums. A sum is a fixed-point integer in base 2^32, one signed 64-bit word per digit. The
 * spare bits let 2^31 terms be added before a carry, and let MPI_SUM add the sums of all ranks. */
#pragma once

#include "kernels/common/element.h"

/* The first words count the terms that are not finite; the digits follow, lowest first. */
enum { EXACT_NANS, EXACT_POSITIVE_INFS, EXACT_NEGATIVE_INFS, EXACT_FIRST_DIGIT };

/* Room for 2^64 products of doubles: from 2^-2148 to 2^2112. Bit EXACT_ORIGIN stands for 2^0. */
enum { EXACT_ORIGIN = 2176, EXACT_WORDS = EXACT_FIRST_DIGIT + 136 };

struct exact {
    int64_t word[EXACT_WORDS];
};

enum term_kind { TERM_FINITE, TERM_INFINITE, TERM_NAN };

/* magnitude * 2^exponent: any element, exactly. */
struct term {
    uint64_t magnitude;
    int exponent;
    bool negative;
    enum term_kind kind;
};

PORTABLE struct term term_of_integer(int64_t value, int exponent)
{
    struct term term = {value < 0 ? 0 - (uint64_t)value : (uint64_t)value, exponent, value < 0,
                        TERM_FINITE};
    return term;
}

PORTABLE struct term term_of_real(double value)
{
    const uint64_t hidden = UINT64_C(1) << 52;
    uint64_t bits = bits_of_double(value), fraction = bits & (hidden - 1);
    int biased = (int)(bits >> 52) & 0x7ff;
    struct term term = {biased ? fraction | hidden : fraction, (biased ? biased : 1) - 1075,
                        (bits & SIGN_BIT) != 0, TERM_FINITE};
    if (biased == 0x7ff)
        term.kind = fraction ? TERM_NAN : TERM_INFINITE;
    return term;
}

PORTABLE struct term term_of_element(enum dtype type, uint64_t bits)
{
    if (dtype_is_float(type))
        return term_of_real(element_real(type, bits));
    if (dtype_is_signed(type))
        return term_of_integer(element_extended(type, bits), 0);
    struct term term = {bits, 0, false, TERM_FINITE};
    return term;
}

/* Adds a magnitude of fewer than 32 * (digits - 1) + 1 bits, touching each digit once. */
PORTABLE void exact_deposit(struct exact *sum, uint128 magnitude, int exponent, bool negative,
                            int digits)
{
    unsigned position = (unsigned)(EXACT_ORIGIN + exponent), shift = position % 32;
    int64_t *digit = sum->word + EXACT_FIRST_DIGIT + position / 32;
    int64_t sign = negative ? -1 : 1;
    uint64_t moving = 0;
    for (int i = 0; i < digits; i++) {
        moving = moving >> 32 | (uint64_t)(uint32_t)magnitude << shift;
        magnitude >>= 32;
        shared_add(&digit[i], sign * (int64_t)(uint32_t)moving);
    }
}

PORTABLE void exact_add_infinity(struct exact *sum, bool negative)
{
    shared_add(&sum->word[negative ? EXACT_NEGATIVE_INFS : EXACT_POSITIVE_INFS], 1);
}

PORTABLE void exact_add(struct exact *sum, struct term term)
{
    if (term.kind == TERM_NAN)
        shared_add(&sum->word[EXACT_NANS], 1);
    else if (term.kind == TERM_INFINITE)
        exact_add_infinity(sum, term.negative);
    else if (term.magnitude != 0)
        exact_deposit(sum, term.magnitude, term.exponent, term.negative, 3);
}

PORTABLE void exact_add_product(struct exact *sum, struct term a, struct term b)
{
    bool negative = a.negative != b.negative, zero = a.magnitude == 0 || b.magnitude == 0;
    bool infinite = a.kind == TERM_INFINITE || b.kind == TERM_INFINITE;
    if (a.kind == TERM_NAN || b.kind == TERM_NAN || (infinite && zero))
        shared_add(&sum->word[EXACT_NANS], 1);
    else if (infinite)
        exact_add_infinity(sum, negative);
    else if (!zero)
        exact_deposit(sum, (uint128)a.magnitude * b.magnitude, a.exponent + b.exponent, negative,
                      5);
}

/* Brings every digit but the last below 2^32 in magnitude. Digits keep their own signs, so a
 * negative sum does not fill the digits above it. */
PORTABLE void exact_carry(struct exact *sum)
{
    const int64_t base = INT64_C(1) << 32;
    for (int i = EXACT_FIRST_DIGIT; i + 1 < EXACT_WORDS; i++) {
        sum->word[i + 1] += sum->word[i] / base;
        sum->word[i] %= base;
    }
}
