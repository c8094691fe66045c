#include "src/core/rounding.h"

#include <mpfr.h>
#include <sys/param.h>

/* Precisions at which nothing is rounded. A sum of doubles spans under 2200 bits, and a factor
 * that is a double widens the span by 2100. */
enum { SUM_BITS = 4608, SQUARE_BITS = 2 * SUM_BITS };

static bool is_finite_sum(const struct exact *sum)
{
    return !(sum->word[EXACT_NANS] | sum->word[EXACT_POSITIVE_INFS] |
             sum->word[EXACT_NEGATIVE_INFS]);
}

static double not_finite_value(const struct exact *sum)
{
    bool up = sum->word[EXACT_POSITIVE_INFS], down = sum->word[EXACT_NEGATIVE_INFS];
    return sum->word[EXACT_NANS] || (up && down) ? NAN : up ? INFINITY : -INFINITY;
}

static void set_exact(mpfr_t value, const struct exact *sum)
{
    if (!is_finite_sum(sum)) {
        mpfr_set_d(value, not_finite_value(sum), MPFR_RNDN);
        return;
    }
    MPFR_DECL_INIT(digit, 64);
    mpfr_set_zero(value, 1);
    for (int i = EXACT_FIRST_DIGIT; i < EXACT_WORDS; i++) {
        if (sum->word[i] != 0) {
            mpfr_set_si_2exp(digit, sum->word[i], 32 * (i - EXACT_FIRST_DIGIT) - EXACT_ORIGIN,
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

static void quotient_to_odd(mpfr_t odd, const mpfr_t dividend, const mpfr_t divisor)
{
    MPFR_DECL_INIT(quotient, ODD_BITS - 1);
    mark_inexact(odd, quotient, mpfr_div(quotient, dividend, divisor, MPFR_RNDZ));
}

static void divide_to_odd(mpfr_t odd, const mpfr_t dividend, uint64_t divisor, uint64_t again)
{
    MPFR_DECL_INIT(product, 128);
    mpfr_set_ui(product, divisor, MPFR_RNDN);
    mpfr_mul_ui(product, product, again, MPFR_RNDN);
    quotient_to_odd(odd, dividend, product);
}

static struct rounded element(uint64_t bits)
{
    return (struct rounded){.kind = ROUNDED_ELEMENT, .bits = bits};
}

/* The double that is nearest, or for a narrower type one that rounds to the same element as the
 * value does, since it is rounded to odd. */
static double double_for(enum dtype type, const mpfr_t value)
{
    const double near = mpfr_get_d(value, type == DTYPE_FLOAT64 ? MPFR_RNDN : MPFR_RNDZ);
    return type != DTYPE_FLOAT64 && mpfr_number_p(value) && mpfr_cmp_d(value, near) != 0
               ? double_of_bits(bits_of_double(near) | 1)
               : near;
}

/* `value` is exact, or rounded to odd. */
static struct rounded nearest(enum dtype type, const mpfr_t value)
{
    if (dtype_is_float(type)) {
        const uint64_t bits =
            element_of_real(type, mpfr_zero_p(value) ? 0.0 : double_for(type, value));
        struct rounded large = {.kind = ROUNDED_LARGE};
        if (type == DTYPE_FLOAT64 || !mpfr_number_p(value) || !isinf(element_real(type, bits)))
            return element(bits);
        mpfr_snprintf(large.digits.text, sizeof large.digits.text, "%.9Rg", value);
        return large;
    }
    MPFR_DECL_INIT(whole, 256);
    mpfr_rint(whole, value, MPFR_RNDN);
    if (mpfr_number_p(whole) && mpfr_cmp_si(whole, dtype_lowest(type)) >= 0 &&
        mpfr_cmp_ui(whole, dtype_highest(type)) <= 0)
        return element(element_of_integer(type, mpfr_sgn(whole) < 0
                                                    ? (int128)mpfr_get_si(whole, MPFR_RNDN)
                                                    : (int128)mpfr_get_ui(whole, MPFR_RNDN)));
    struct rounded large = {.kind = ROUNDED_LARGE};
    mpfr_snprintf(large.digits.text, sizeof large.digits.text, "%.0Rf", whole);
    return large;
}

static struct rounded nearest_root(enum dtype type, const mpfr_t square)
{
    MPFR_DECL_INIT(root, ODD_BITS - 1);
    MPFR_DECL_INIT(odd, ODD_BITS);
    mark_inexact(odd, root, mpfr_sqrt(root, square, MPFR_RNDZ));
    return nearest(type, odd);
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

/* The powers of two between which a sum's bits lie, or an empty span. */
struct span {
    int low, high;
};

static struct span span_of(const struct exact *sum)
{
    int first = EXACT_FIRST_DIGIT, last = EXACT_WORDS - 1;
    while (first <= last && sum->word[first] == 0)
        first++;
    while (first <= last && sum->word[last] == 0)
        last--;
    if (first > last)
        return (struct span){0, 0};
    return (struct span){32 * (first - EXACT_FIRST_DIGIT) - EXACT_ORIGIN,
                         32 * (last - EXACT_FIRST_DIGIT) - EXACT_ORIGIN + 65};
}

struct rounded round_sum(enum dtype type, const struct exact *sum, const struct encoding *encoding,
                         uint64_t count, uint64_t divisor)
{
    MPFR_DECL_INIT(value, SUM_BITS);
    MPFR_DECL_INIT(odd, ODD_BITS);
    set_exact(value, sum);
    unpack_sum(value, encoding, count);
    if (divisor == 1)
        return nearest(type, value);
    divide_to_odd(odd, value, divisor, 1);
    return nearest(type, odd);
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

/* (count * squares - sum^2) * scale^2 / (count * (count - ddof)); the offset drops out. A job may
 * have many such cells, so the precision is no more than the sums call for. */
struct rounded round_variance(enum dtype type, const struct totals *totals,
                              const struct encoding *encoding, uint64_t count, uint64_t ddof,
                              bool root)
{
    const struct span of_sum = span_of(&totals->sum), of_squares = span_of(&totals->products);
    const int bits = MAX(2 * of_sum.high, of_squares.high + 64) + 1 -
                     MIN(2 * of_sum.low, of_squares.low) + 2 * 53;
    MPFR_DECL_INIT(sum, bits);
    MPFR_DECL_INIT(squares, bits);
    MPFR_DECL_INIT(variance, ODD_BITS);
    set_exact(sum, &totals->sum);
    set_exact(squares, &totals->products);
    mpfr_mul_ui(squares, squares, count, MPFR_RNDN);
    mpfr_sqr(sum, sum, MPFR_RNDN);
    mpfr_sub(squares, squares, sum, MPFR_RNDN);
    for (int i = 0; i < 2 && encoding->packed; i++)
        mpfr_mul_d(squares, squares, encoding->scale, MPFR_RNDN);
    divide_to_odd(variance, squares, count, count - ddof);
    return root ? nearest_root(type, variance) : nearest(type, variance);
}

struct rounded round_norm(enum dtype type, const struct totals *totals,
                          const struct encoding *encoding, uint64_t count)
{
    MPFR_DECL_INIT(sum, SQUARE_BITS);
    MPFR_DECL_INIT(squares, SQUARE_BITS);
    set_exact(sum, &totals->sum);
    set_exact(squares, &totals->products);
    unpack_squares(squares, sum, encoding, count);
    return nearest_root(type, squares);
}

/* Sets the sum of the weights, and that of their products with the unpacked values. */
static void set_weighted(mpfr_t weights, mpfr_t products, const struct totals *totals,
                         const struct encoding *encoding)
{
    set_exact(weights, &totals->sum);
    set_exact(products, &totals->products);
    if (!encoding->packed)
        return;
    mpfr_mul_d(products, products, encoding->scale, MPFR_RNDN);
    MPFR_DECL_INIT(offset, 53);
    mpfr_set_d(offset, encoding->offset, MPFR_RNDN);
    if (encoding->offset != 0)
        mpfr_fma(products, weights, offset, products, MPFR_RNDN);
}

struct rounded round_weighted_sum(enum dtype type, const struct totals *totals,
                                  const struct encoding *encoding)
{
    MPFR_DECL_INIT(weights, SUM_BITS);
    MPFR_DECL_INIT(products, SQUARE_BITS);
    set_weighted(weights, products, totals, encoding);
    return nearest(type, products);
}

struct rounded round_weighted_mean(enum dtype type, const struct totals *totals,
                                   const struct encoding *encoding)
{
    MPFR_DECL_INIT(weights, SUM_BITS);
    MPFR_DECL_INIT(products, SQUARE_BITS);
    MPFR_DECL_INIT(mean, ODD_BITS);
    set_weighted(weights, products, totals, encoding);
    if (mpfr_zero_p(weights))
        return (struct rounded){.kind = ROUNDED_ABSENT};
    quotient_to_odd(mean, products, weights);
    return nearest(type, mean);
}

bool share_is_under(const struct exact *part, const struct exact *rest, struct fraction share)
{
    MPFR_DECL_INIT(has, SUM_BITS);
    MPFR_DECL_INIT(lacks, SUM_BITS);
    set_exact(has, part);
    set_exact(lacks, rest);
    mpfr_mul_ui(has, has, share.below - share.above, MPFR_RNDN);
    mpfr_mul_ui(lacks, lacks, share.above, MPFR_RNDN);
    return !mpfr_zero_p(lacks) && mpfr_less_p(has, lacks);
}

/* (weights * squares - products^2) * scale^2 / (weights * (weights - ddof)) */
struct rounded round_weighted_variance(enum dtype type, const struct totals totals[2],
                                       const struct encoding *encoding, uint64_t ddof, bool root)
{
    MPFR_DECL_INIT(weights, SUM_BITS);
    MPFR_DECL_INIT(squares, SQUARE_BITS);
    MPFR_DECL_INIT(term, SQUARE_BITS);
    MPFR_DECL_INIT(variance, ODD_BITS);
    set_exact(weights, &totals->sum);
    if (!mpfr_nan_p(weights) && mpfr_cmp_ui(weights, ddof) <= 0)
        return (struct rounded){.kind = ROUNDED_ABSENT};
    mpfr_set_nan(variance);
    if (!is_finite_sum(&totals->products))
        return nearest(type, variance);
    set_exact(squares, &totals[1].sum);
    set_exact(term, &totals[1].products);
    mpfr_mul_2si(squares, squares, -SQUARES_SHIFT, MPFR_RNDN);
    mpfr_mul_2si(term, term, SQUARES_SHIFT, MPFR_RNDN);
    mpfr_add(squares, squares, term, MPFR_RNDN);
    mpfr_mul(squares, squares, weights, MPFR_RNDN);
    set_exact(term, &totals->products);
    mpfr_sqr(term, term, MPFR_RNDN);
    mpfr_sub(squares, squares, term, MPFR_RNDN);
    for (int i = 0; i < 2 && encoding->packed; i++)
        mpfr_mul_d(squares, squares, encoding->scale, MPFR_RNDN);
    mpfr_sub_ui(term, weights, ddof, MPFR_RNDN);
    mpfr_mul(term, term, weights, MPFR_RNDN);
    quotient_to_odd(variance, squares, term);
    return root ? nearest_root(type, variance) : nearest(type, variance);
}

/* A precision at which nothing below is rounded: products of up to four sums, and some counts. */
static int bits_for_pairs(const struct totals totals[MAX_TOTALS])
{
    struct span all = {0, 0};
    for (int i = TOTALS_OF_FIRST; i <= TOTALS_OF_BOTH; i++) {
        const struct span of_sum = span_of(&totals[i].sum),
                          of_products = span_of(&totals[i].products);
        all.low = MIN(all.low, MIN(2 * of_sum.low, of_products.low));
        all.high = MAX(all.high, MAX(2 * of_sum.high, of_products.high + 64));
    }
    return 2 * (all.high - all.low) + 256;
}

/* count * products - the product of the sums, for two of a pair's sides, which may be the same. */
static void set_spread(mpfr_t value, const struct totals totals[MAX_TOTALS], int side, int other,
                       uint64_t count)
{
    MPFR_DECL_INIT(first, mpfr_get_prec(value));
    MPFR_DECL_INIT(second, mpfr_get_prec(value));
    set_exact(first, &totals[side].sum);
    set_exact(second, &totals[other].sum);
    set_exact(value, &totals[side == other ? side : TOTALS_OF_BOTH].products);
    mpfr_mul(first, first, second, MPFR_RNDN);
    mpfr_mul_ui(value, value, count, MPFR_RNDN);
    mpfr_sub(value, value, first, MPFR_RNDN);
    if (!mpfr_number_p(first))
        mpfr_set_nan(value);
}

struct rounded round_line(enum dtype type, const struct totals totals[MAX_TOTALS], uint64_t count,
                          enum line_figure figure, struct slope_unit unit)
{
    const int bits = bits_for_pairs(totals);
    MPFR_DECL_INIT(above, bits);
    MPFR_DECL_INIT(below, bits);
    MPFR_DECL_INIT(term, bits);
    MPFR_DECL_INIT(odd, ODD_BITS);
    set_spread(above, totals, TOTALS_OF_FIRST, TOTALS_OF_SECOND, count);
    set_spread(below, totals, TOTALS_OF_SECOND, TOTALS_OF_SECOND, count);
    if (mpfr_zero_p(below) && !mpfr_nan_p(above))
        return (struct rounded){.kind = ROUNDED_ABSENT};
    if (figure == LINE_INTERCEPT) {
        set_exact(term, &totals[TOTALS_OF_SECOND].sum);
        mpfr_mul(above, above, term, MPFR_RNDN);
        set_exact(term, &totals[TOTALS_OF_FIRST].sum);
        mpfr_fms(above, term, below, above, MPFR_RNDN);
        mpfr_mul_ui(below, below, count, MPFR_RNDN);
    } else if (figure == LINE_STDERR) {
        set_spread(term, totals, TOTALS_OF_FIRST, TOTALS_OF_FIRST, count);
        mpfr_sqr(above, above, MPFR_RNDN);
        mpfr_fms(above, term, below, above, MPFR_RNDN);

        mpfr_sqr(below, below, MPFR_RNDN);
        mpfr_mul_ui(below, below, count - 2, MPFR_RNDN);
    }
    for (int i = 0; i < (figure == LINE_STDERR ? 2 : figure == LINE_SLOPE); i++) {
        mpfr_mul_d(above, above, unit.above, MPFR_RNDN);
        mpfr_mul_d(below, below, unit.below, MPFR_RNDN);
    }
    quotient_to_odd(odd, above, below);
    return figure == LINE_STDERR ? nearest_root(type, odd) : nearest(type, odd);
}

struct rounded round_covariance(enum dtype type, const struct totals totals[MAX_TOTALS],
                                uint64_t count, uint64_t ddof)
{
    const int bits = bits_for_pairs(totals);
    MPFR_DECL_INIT(spread, bits);
    MPFR_DECL_INIT(odd, ODD_BITS);
    set_spread(spread, totals, TOTALS_OF_FIRST, TOTALS_OF_SECOND, count);
    divide_to_odd(odd, spread, count, count - ddof);
    return nearest(type, odd);
}

struct rounded round_correlation(enum dtype type, const struct totals totals[MAX_TOTALS],
                                 uint64_t count)
{
    const int bits = bits_for_pairs(totals);
    MPFR_DECL_INIT(above, bits);
    MPFR_DECL_INIT(below, bits);
    MPFR_DECL_INIT(square, ODD_BITS);
    MPFR_DECL_INIT(root, ODD_BITS - 1);
    MPFR_DECL_INIT(odd, ODD_BITS);
    set_spread(above, totals, TOTALS_OF_FIRST, TOTALS_OF_FIRST, count);
    set_spread(below, totals, TOTALS_OF_SECOND, TOTALS_OF_SECOND, count);
    mpfr_mul(below, below, above, MPFR_RNDN);
    if (mpfr_zero_p(below))
        return (struct rounded){.kind = ROUNDED_ABSENT};
    set_spread(above, totals, TOTALS_OF_FIRST, TOTALS_OF_SECOND, count);
    const bool is_negative = mpfr_signbit(above);
    mpfr_sqr(above, above, MPFR_RNDN);
    quotient_to_odd(square, above, below);
    mark_inexact(odd, root, mpfr_sqrt(root, square, MPFR_RNDZ));
    mpfr_setsign(odd, odd, is_negative, MPFR_RNDN);
    return nearest(type, odd);
}

struct pair_figures round_pairs(const struct totals totals[MAX_TOTALS], uint64_t count)
{
    const struct totals *a = &totals[TOTALS_OF_FIRST], *b = &totals[TOTALS_OF_SECOND];
    const struct exact *products = &totals[TOTALS_OF_BOTH].products;
    struct exact differences, squares;
    if (count == 0)
        return (struct pair_figures){0};
    for (int i = 0; i < EXACT_WORDS; i++) {
        differences.word[i] = a->sum.word[i] - b->sum.word[i];
        squares.word[i] = a->products.word[i] + b->products.word[i] - 2 * products->word[i];
    }
    MPFR_DECL_INIT(sum, SUM_BITS);
    MPFR_DECL_INIT(mean, ODD_BITS);
    set_exact(sum, &squares);
    divide_to_odd(mean, sum, count, 1);
    return (struct pair_figures){
        round_sum(DTYPE_FLOAT64, &differences, &(struct encoding){0}, count, count),
        nearest_root(DTYPE_FLOAT64, mean), round_correlation(DTYPE_FLOAT64, totals, count)};
}

/* Only an element that is -0.0 itself keeps that sign. */
struct rounded round_key(enum dtype type, uint64_t key, const struct encoding *encoding)
{
    const enum dtype stored = dtype_writable(encoding->type);
    const uint64_t bits = element_of_key(encoding->type, key);
    struct exact one = {{0}};
    if (dtype_is_float(stored) && dtype_is_float(type) && !encoding->packed &&
        element_real(stored, bits) == 0)
        return element(element_of_real(type, element_real(stored, bits)));
    exact_add(&one, term_of_element(stored, bits));
    return round_sum(type, &one, encoding, 1, 1);
}

uint64_t round_extreme(uint64_t key, const struct encoding *encoding)
{
    uint64_t bits = element_of_key(encoding->type, key);
    if (!encoding->packed)
        return bits;
    /* fma rounds once too. But a 64-bit integer may have been rounded before, and a zero has a sign
     * only if it comes of underflow. */
    enum dtype type = dtype_writable(encoding->type);
    double element = element_real(type, bits);
    if (element == 0 || (fabs(element) < 0x1p53 && fabs(element * encoding->scale) > 0x1p-900))
        return element_of_real(DTYPE_FLOAT64,
                               fma(element, encoding->scale, encoding->offset) + 0.0);
    return round_key(DTYPE_FLOAT64, key, encoding).bits;
}
