#include "src/core/rounding.h"

#include <mpfr.h>

/* Precisions at which nothing is rounded. A sum of doubles spans under 2200 bits, and a factor
 * that is a double widens the span by 2100. */
enum { SUM_BITS = 4608, SQUARE_BITS = 2 * SUM_BITS };

static bool is_finite(struct exact_view sum)
{
    return !(sum.word[EXACT_NANS] | sum.word[EXACT_POSITIVE_INFS] | sum.word[EXACT_NEGATIVE_INFS]);
}

static double not_finite_value(struct exact_view sum)
{
    bool up = sum.word[EXACT_POSITIVE_INFS], down = sum.word[EXACT_NEGATIVE_INFS];
    return sum.word[EXACT_NANS] || (up && down) ? NAN : up ? INFINITY : -INFINITY;
}

static void set_exact(mpfr_t value, struct exact_view sum)
{
    if (!is_finite(sum)) {
        mpfr_set_d(value, not_finite_value(sum), MPFR_RNDN);
        return;
    }
    MPFR_DECL_INIT(digit, 64);
    mpfr_set_zero(value, 1);
    for (int i = EXACT_FIRST_DIGIT; i < sum.words; i++) {
        if (sum.word[i] != 0) {
            mpfr_set_si_2exp(digit, sum.word[i], 32 * (i - EXACT_FIRST_DIGIT) - sum.origin,
                             MPFR_RNDN);
            mpfr_add(value, value, digit, MPFR_RNDN);
        }
    }
}

/* Rounds to odd: `truncated` with one more bit, which is set if anything was cut off. Such a value
 * lies on the same side of every shorter number as the exact one, so it can be rounded again. */
static void mark_inexact(mpfr_t odd, const mpfr_t truncated, int direction)
{
    mpfr_set(odd, truncated, MPFR_RNDN);
    if (direction < 0)
        mpfr_nextabove(odd);
    else if (direction > 0)
        mpfr_nextbelow(odd);
}

/* Enough for the root as well: the square of a midpoint between doubles has 108 bits. */
enum { ODD_BITS = 127 };

static void divide_to_odd(mpfr_t odd, const mpfr_t dividend, uint64_t divisor, uint64_t again)
{
    MPFR_DECL_INIT(product, 128);
    MPFR_DECL_INIT(quotient, ODD_BITS - 1);
    mpfr_set_ui(product, divisor, MPFR_RNDN);
    mpfr_mul_ui(product, product, again, MPFR_RNDN);
    mark_inexact(odd, quotient, mpfr_div(quotient, dividend, product, MPFR_RNDZ));
}

static double nearest(const mpfr_t value)
{
    return mpfr_zero_p(value) ? 0.0 : mpfr_get_d(value, MPFR_RNDN);
}

static double nearest_root(const mpfr_t square)
{
    MPFR_DECL_INIT(root, ODD_BITS - 1);
    MPFR_DECL_INIT(odd, ODD_BITS);
    mark_inexact(odd, root, mpfr_sqrt(root, square, MPFR_RNDZ));
    return nearest(odd);
}

/* sum = scale * sum + count * offset */
static void unpack_sum(mpfr_t sum, const struct encoding *encoding, uint64_t count)
{
    if (!encoding->packed)
        return;
    MPFR_DECL_INIT(offsets, 128);
    mpfr_set_d(offsets, encoding->offset, MPFR_RNDN);
    mpfr_mul_ui(offsets, offsets, count, MPFR_RNDN);
    mpfr_mul_d(sum, sum, encoding->scale, MPFR_RNDN);
    mpfr_add(sum, sum, offsets, MPFR_RNDN);
}

static double finish_sum(mpfr_t sum, const struct encoding *encoding, uint64_t count,
                         uint64_t divisor)
{
    MPFR_DECL_INIT(odd, ODD_BITS);
    unpack_sum(sum, encoding, count);
    divide_to_odd(odd, sum, divisor, 1);
    return nearest(odd);
}

double round_sum(struct exact_view sum, const struct encoding *encoding, uint64_t count,
                 uint64_t divisor)
{
    if (!is_finite(sum) && !encoding->packed)
        return not_finite_value(sum);
    MPFR_DECL_INIT(value, SUM_BITS);
    set_exact(value, sum);
    return finish_sum(value, encoding, count, divisor);
}

/* (high + low) / divisor in doubles, where that is provably the nearest. An axis reduction rounds
 * millions of cells, and this is some ten times as fast as MPFR. */
static bool divide_pair(double high, double low, uint64_t divisor, double *quotient)
{
    double n = (double)divisor;
    low = two_sum(&high, low);
    *quotient = high == 0 ? 0.0 : high / n;
    if (low == 0 || divisor == 1)
        return true;
    if (!(fabs(high) > 0x1p-800))
        return false;
    if ((divisor & (divisor - 1)) == 0)
        return true;
    /* The remainder is exact, so the correction is off by two roundings at most. */
    double correction = (fma(-*quotient, n, high) + low) / n;
    double one_way = *quotient + correction * (1 + 0x1p-48);
    *quotient += correction * (1 - 0x1p-48);
    return *quotient == one_way;
}

double round_partial(const struct partial *sum, const struct encoding *encoding, uint64_t divisor)
{
    double quotient;
    if (!encoding->packed && divide_pair(sum->high, sum->low, divisor, &quotient) &&
        isfinite(quotient))
        return quotient;
    MPFR_DECL_INIT(value, SUM_BITS);
    mpfr_set_d(value, sum->high, MPFR_RNDN);
    mpfr_add_d(value, value, sum->low, MPFR_RNDN);
    return finish_sum(value, encoding, sum->count, divisor);
}

/* squares = scale^2 * squares + offset * (2 * scale * sum + count * offset) */
static void unpack_squares(mpfr_t squares, const mpfr_t sum, const struct encoding *encoding,
                           uint64_t count)
{
    if (!encoding->packed)
        return;
    mpfr_mul_d(squares, squares, encoding->scale, MPFR_RNDN);
    mpfr_mul_d(squares, squares, encoding->scale, MPFR_RNDN);
    if (!mpfr_number_p(squares))
        return;
    MPFR_DECL_INIT(rest, SQUARE_BITS);
    mpfr_mul_ui(rest, sum, 2, MPFR_RNDN);
    unpack_sum(rest, encoding, count);
    mpfr_mul_d(rest, rest, encoding->offset, MPFR_RNDN);
    mpfr_add(squares, squares, rest, MPFR_RNDN);
}

struct moments round_moments(struct totals *totals, const struct encoding *encoding, uint64_t count)
{
    MPFR_DECL_INIT(sum, SQUARE_BITS);
    MPFR_DECL_INIT(squares, SQUARE_BITS);
    MPFR_DECL_INIT(variance, ODD_BITS);
    set_exact(sum, exact_view_of(&totals->sum));
    set_exact(squares, exact_view_of(&totals->products));
    unpack_squares(squares, sum, encoding, count);
    unpack_sum(sum, encoding, count);
    double norm = nearest_root(squares);

    /* (count * squares - sum^2) / count^2 */
    mpfr_mul_ui(squares, squares, count, MPFR_RNDN);
    mpfr_sqr(sum, sum, MPFR_RNDN);
    mpfr_sub(squares, squares, sum, MPFR_RNDN);
    divide_to_odd(variance, squares, count, count);
    return (struct moments){nearest(variance), nearest_root(variance), norm};
}

uint64_t round_extreme(uint64_t key, const struct encoding *encoding)
{
    uint64_t bits = element_of_key(encoding->type, key);
    if (!encoding->packed)
        return bits;
    /* Not through element_real: a 64-bit integer would be rounded twice. */
    struct exact one = {{0}};
    enum dtype type = encoding->type == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : encoding->type;
    exact_add(exact_view_of(&one), term_of_element(type, bits));
    return element_of_real(DTYPE_FLOAT64, round_sum(exact_view_of(&one), encoding, 1, 1));
}

struct phrase exact_decimal(struct exact_view sum)
{
    struct phrase phrase;
    MPFR_DECL_INIT(value, SUM_BITS);
    set_exact(value, sum);
    mpfr_snprintf(phrase.text, sizeof phrase.text, "%.0Rf", value);
    return phrase;
}

int128 exact_integer(struct exact_view sum)
{
    const int64_t *units = sum.word + EXACT_FIRST_DIGIT + sum.origin / 32;
    uint128 total = 0;
    for (int i = 0; i < 4; i++)
        total += (uint128)(int128)units[i] << 32 * i;
    return (int128)total;
}
