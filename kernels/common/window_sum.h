/* An exact sum of doubles from which terms can also be taken away, and which is rounded after each
 * change. Ordinary values stay in two doubles. */
#pragma once

#include "kernels/common/estimate.h"
#include "kernels/common/exact.h"

/* The finite terms add up to high + low + a rest, which is a `struct exact` of the caller's. All
 * zeros is the empty sum. */
struct window_sum {
    double high, low;
    double lost; /* bounds the rest; while it is 0 there is none, whatever that memory holds */

    /* The positive ones are counted in the lower half, and the negative ones in the upper. A NaN
     * counts as both. */
    uint64_t infinities;
};

/* The sum of 2^64 values below this cannot overflow. */
#define LARGE_TERM 0x1p900

/* The words that such a rest and its quotient can reach. */
enum {
    LOWEST_REST_WORD = EXACT_FIRST_DIGIT + (EXACT_ORIGIN - 1074) / 32 - 4,
    HIGHEST_REST_WORD = EXACT_FIRST_DIGIT + (EXACT_ORIGIN + 1024 + 64) / 32 + 1,
};

/* Leaves every digit below 2^32 and with the sign of the whole. Returns the highest word that is
 * not 0, or one below the lowest. */
PORTABLE int rest_carry(struct exact *rest)
{
    const int64_t base = INT64_C(1) << 32;
    int64_t *word = rest->word;
    int top = LOWEST_REST_WORD - 1;
    for (int i = LOWEST_REST_WORD; i < HIGHEST_REST_WORD; i++) {
        word[i + 1] += word[i] / base;
        word[i] %= base;
        top = word[i] != 0 ? i : top;
    }
    if (top < LOWEST_REST_WORD)
        return top;
    const int64_t sign = word[top] < 0 ? -1 : 1;
    for (int i = LOWEST_REST_WORD; i < top; i++) {
        if (word[i] * sign < 0) {
            word[i] += sign * base;
            word[i + 1] -= sign;
        }
    }
    while (word[top] == 0)
        top--;
    return top;
}

/* The double nearest to rest / divisor, by long division until the quotient has over 64 bits. The
 * divisor is below 2^32. */
PORTABLE double rest_round(struct exact *rest, uint64_t divisor)
{
    int i = rest_carry(rest);
    if (i < LOWEST_REST_WORD)
        return 0;
    const int64_t sign = rest->word[i] < 0 ? -1 : 1;
    uint128 quotient = 0;
    uint64_t left = 0;
    for (; quotient >> 64 == 0; i--) {
        left = left << 32 | (uint64_t)(sign * rest->word[i]);
        quotient = quotient << 32 | left / divisor;
        left %= divisor;
    }
    const int exponent = 32 * (i + 1 - EXACT_FIRST_DIGIT) - EXACT_ORIGIN;
    for (; i >= LOWEST_REST_WORD; i--)
        left |= (uint64_t)rest->word[i];
    int dropped = 1;
    while (quotient >> dropped >> 53 != 0 || exponent + dropped < -1074)
        dropped++;
    const uint128 half = (uint128)1 << (dropped - 1), below = quotient & (2 * half - 1);
    const uint64_t kept = (uint64_t)(quotient >> dropped);
    const bool goes_up = below > half || (below == half && (left != 0 || kept % 2 == 1));
    return (double)sign * ldexp((double)(kept + goes_up), exponent + dropped);
}

PORTABLE void rest_add(struct window_sum *sum, struct exact *rest, double value)
{
    if (sum->lost == 0 && value != 0)
        for (int i = LOWEST_REST_WORD; i <= HIGHEST_REST_WORD; i++)
            rest->word[i] = 0;
    sum->lost += fabs(value);
    exact_add(rest, term_of_real(value));
}

PORTABLE uint64_t infinities_of(double value)
{
    return (uint64_t) !(value < INFINITY) | (uint64_t) !(value > -INFINITY) << 32;
}

/* Leaves a term that is not finite for the caller to count. */
PORTABLE void window_sum_add(struct window_sum *sum, struct exact *rest, double value)
{
    const double dropped =
        fabs(value) < LARGE_TERM ? two_sum(&sum->low, two_sum(&sum->high, value)) : value;
    if (dropped != 0 && is_finite(dropped))
        rest_add(sum, rest, dropped);
}

/* Also moves what it can of the rest back into the two doubles, so that one odd value does not slow
 * all later steps. */
OUT_OF_LINE double window_sum_round_exactly(struct window_sum *sum, struct exact *rest,
                                            uint64_t divisor)
{
    rest_add(sum, rest, sum->high);
    rest_add(sum, rest, sum->low);
    if (sum->lost == 0)
        return 0;
    const double result = rest_round(rest, divisor);
    double part[2];
    for (int i = 0; i < 2; i++) {
        const double lead = rest_round(rest, 1);
        part[i] = fabs(lead) < LARGE_TERM ? lead : 0;
        rest_add(sum, rest, -part[i]);
    }
    sum->high = part[0];
    sum->low = part[1];
    sum->lost = 2 * fabs(rest_round(rest, 1));
    return result;
}

struct window_change {
    double enters, leaves; /* 0 where there is none */
    uint64_t divisor;
    uint64_t step; /* the number of changes before */
    bool is_cumulative;
};

/* Returns the new sum over the divisor. The rest's digits have room for 2^31 terms between carries,
 * which rounding exactly makes. */
PORTABLE double window_sum_change(struct window_sum *sum, struct exact *rest,
                                  struct window_change change)
{
    sum->infinities = change.is_cumulative ? sum->infinities | infinities_of(change.enters)
                                           : sum->infinities + infinities_of(change.enters) -
                                                 infinities_of(change.leaves);
    window_sum_add(sum, rest, -change.leaves);
    window_sum_add(sum, rest, change.enters);
    sum->low = two_sum(&sum->high, sum->low);
    const struct running whole = running_of(sum->high, sum->low, sum->lost);
    double value =
        nearest_or_nan(change.divisor > 1 ? divided(whole, (double)change.divisor) : whole);
    const bool is_tiny = sum->high != 0 && fabs(sum->high) < 1 / LARGE_TERM,
               must_carry = sum->lost != 0 && change.step % (1 << 28) == 0;
    if (must_carry || (sum->infinities == 0 && (value != value || is_tiny))) {
        /* A copy goes by address, so that a device can keep the sum itself in registers. */
        struct window_sum copy = *sum;
        value = window_sum_round_exactly(&copy, rest, change.divisor);
        *sum = copy;
    }
    const bool up = (uint32_t)sum->infinities != 0, down = sum->infinities >> 32 != 0;
    return up && down ? NAN : up ? INFINITY : down ? -INFINITY : value;
}
