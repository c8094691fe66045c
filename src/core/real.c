#include "src/core/real.h"

#include <math.h>
#include <mpfr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A positive number reads back from 0.DIGITS * 10^point. */
struct decimal {
    char digits[24];
    int point;
};

/* At a power of two the gap above is twice the gap below, so the digits rounded up may serve where
 * the nearest do not. */
static struct decimal search_digits(double magnitude, int fewest)
{
    MPFR_DECL_INIT(exact, 53);
    struct decimal found;
    mpfr_exp_t point = 0;
    mpfr_set_d(exact, magnitude, MPFR_RNDN);
    for (int attempt = 2 * fewest; attempt <= 2 * 17; attempt++) {
        char trial[64];
        mpfr_get_str(found.digits, &point, 10, attempt / 2, exact,
                     attempt % 2 ? MPFR_RNDU : MPFR_RNDN);
        snprintf(trial, sizeof trial, "0.%se%ld", found.digits, (long)point);
        if (strtod(trial, NULL) == magnitude)
            break;
    }
    found.point = magnitude == 0 ? 1 : (int)point;
    return found;
}

/* Finds the same a hundred times as fast, from the value's first 19 digits. A long double has those
 * to within 1, as long as it holds the power of ten exactly. False for a power of two, and wherever
 * that error leaves a doubt; the result then needs at least as many digits as it has left in
 * `found`. */
static bool estimate_digits(double magnitude, struct decimal *found)
{
    enum { DIGITS = 19, EXACT_POWERS = 27, MARGIN = 3 };
    int ignored;
    long double power = 1, square = 10;
    if (frexp(magnitude, &ignored) <= 0.5)
        return false;
    found->point = (int)floor(log10(magnitude)) + 1;
    if (abs(DIGITS - found->point) > EXACT_POWERS)
        return false;
    for (int left = abs(DIGITS - found->point); left > 0; left /= 2, square *= square)
        power *= left % 2 ? square : 1;
    const long double scaled = found->point <= DIGITS ? magnitude * power : magnitude / power;
    if (scaled < 1.0001e18L || scaled > 0.9999e19L)
        return false;

    /* The numbers within `reach` of it read back to it. Digits are dropped while one of those is
     * left. */
    const uint64_t all = (uint64_t)scaled,
                   reach = (uint64_t)((magnitude - nextafter(magnitude, 0)) / magnitude / 2 *
                                      (double)all);
    uint64_t unit = 1;
    int length = DIGITS;
    for (uint64_t low = all - reach - MARGIN - 1, high = all + reach + MARGIN; low / 10 < high / 10;
         low /= 10, high /= 10, unit *= 10)
        length--;
    const uint64_t rest = all % unit, distance = MIN(rest, unit - rest);
    uint64_t kept = all / unit + (rest > unit / 2);
    found->digits[length] = '\0';
    for (; length > 0; kept /= 10)
        found->digits[--length] = (char)('0' + kept % 10);
    return kept == 0 && distance + MARGIN < reach && distance + MARGIN < unit / 2;
}

struct phrase text_real(double value)
{
    struct phrase phrase;
    struct decimal decimal = {"0", 1};
    char *at = stpcpy(phrase.text, signbit(value) && !isnan(value) ? "-" : "");
    if (!isfinite(value)) {
        stpcpy(at, isnan(value) ? "nan" : "inf");
        return phrase;
    }
    if (!estimate_digits(fabs(value), &decimal))
        decimal = search_digits(fabs(value), (int)strlen(decimal.digits));
    const int point = decimal.point, length = (int)strlen(decimal.digits);
    if (point < -3 || point > 16) {
        snprintf(at, sizeof phrase.text - 1, "%c%s%se%+03d", *decimal.digits, length > 1 ? "." : "",
                 decimal.digits + 1, point - 1);
        return phrase;
    }
    for (int i = MIN(point - 1, 0); i < MAX(length, point + 1); i++) {
        if (i == point)
            *at++ = '.';
        *at++ = (char)(i >= 0 && i < length ? decimal.digits[i] : '0');
    }
    *at = '\0';
    return phrase;
}
