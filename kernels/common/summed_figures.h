/* Rounding the figures that come of a cell's sums, as far as doubles can tell them. */
#pragma once

#include "kernels/common/estimate.h"
#include "kernels/common/strip.h"

#include <float.h>

enum formula {
    FORMULA_NONE, /* the figure comes of something else */
    FORMULA_SUM,
    FORMULA_MEAN,
    FORMULA_DOT,
    FORMULA_VARIANCE,
    FORMULA_STD,
    FORMULA_NORM
};

struct figure_terms {
    enum formula formula;  /* a weighted sum is a dot product */
    enum dtype usual_type; /* from which it is converted, if the result has another */
    struct encoding result;
    double scale, offset, ddof;
    bool is_weighted, is_packed;

    /* It is absent without weight if it divides by that, and with fewer values than the count. */
    bool divides_by_weights;
    uint64_t least_count;

    /* With links, also if the weight of the values to that of the missing ones is less than the
     * first of these to the second. */
    double valid_share, missing_share;
};

PORTABLE struct running estimate(enum formula formula, bool packed, struct running sum,
                                 struct running products, double count, double ddof, double scale,
                                 double offset)
{
    if (formula == FORMULA_SUM || formula == FORMULA_MEAN) {
        sum = packed ? unpacked_sum(sum, count, scale, offset) : normalised(SUM_LEVELS, sum);
        return formula == FORMULA_MEAN ? divided(sum, count) : sum;
    }
    if (formula == FORMULA_DOT || formula == FORMULA_NORM) {
        products = normalised(PRODUCT_LEVELS, products);
        if (packed)
            products = unpacked_squares(sum, products, count, scale, offset);
        return formula == FORMULA_NORM ? root_of(products) : products;
    }
    struct running spread = deviations(sum, products, count);
    if (packed)
        spread = scaled_twice(scale, spread);
    spread = divided(normalised(SUM_LEVELS, divided(spread, count)), count - ddof);
    return formula == FORMULA_STD ? root_of(normalised(SUM_LEVELS, spread)) : spread;
}

/* The figure of a cell whose level 0 holds NaN or an infinity from its elements. */
PORTABLE double not_finite_figure(enum formula formula, bool packed, double level, double scale)
{
    if (formula == FORMULA_VARIANCE || formula == FORMULA_STD)
        return NAN;
    double value = packed ? level * scale : level;
    return formula == FORMULA_NORM ? fabs(value) : value;
}

/* With constants for `formula` and `packed`, the loop is vectorised. */
PORTABLE void estimate_as(enum formula formula, bool packed, const struct figure_terms *figure,
                          const struct strip *strip, struct column *__restrict__ column)
{
    const struct strip *__restrict__ own = strip;
    const double scale = figure->scale, offset = figure->offset;
    const double ddof = figure->ddof;
    const double *s0 = own->sum[0], *s1 = own->sum[1], *s2 = own->sum[2], *p0 = own->products[0],
                 *p1 = own->products[1], *p2 = own->products[2], *p3 = own->products[3];
    for (size_t i = 0, cells = own->cells; i < cells; i++) {
        struct running sum = {{s0[i], s1[i], 0}, s2[i]}, products = {{p0[i], p1[i], p2[i]}, p3[i]};
        double value = nearest_or_nan(
            estimate(formula, packed, sum, products, own->count[i], ddof, scale, offset));
        bool by_products = formula == FORMULA_DOT || formula == FORMULA_NORM;
        double level = by_products ? products.level[0] : sum.level[0];
        bool known = is_finite(by_products ? products.lost : sum.lost);
        bool special = known & !is_finite(level);
        column->unsure[i] = (value != value) & !special;
        column->bits[i] = element_of_real(
            DTYPE_FLOAT64, special ? not_finite_figure(formula, packed, level, scale) : value);
    }
}

PORTABLE void estimate_packed_as(enum formula formula, const struct figure_terms *figure,
                                 const struct strip *strip, struct column *column)
{
    if (figure->is_packed)
        estimate_as(formula, true, figure, strip, column);
    else
        estimate_as(formula, false, figure, strip, column);
}

/* Where every sum is its level 0, a division rounds it as it should. False if one is not. */
PORTABLE bool divide_plainly(bool by_count, const struct figure_terms *figure,
                             const struct strip *strip, struct column *__restrict__ column)
{
    const double *first = strip->sum[0], *second = strip->sum[1], *lost = strip->sum[2];
    const size_t cells = strip->cells;
    uint64_t any = 0;
    for (size_t i = 0; i < cells; i++)
        any |= bits_of_double(second[i]) | bits_of_double(lost[i]);
    if (any || figure->is_packed)
        return false;
    for (size_t i = 0; i < cells; i++) {
        double value = by_count ? first[i] / strip->count[i] : first[i];
        column->bits[i] = element_of_real(DTYPE_FLOAT64, first[i] == 0 ? 0 : value);
        column->unsure[i] = 0;
    }

    return true;
}

PORTABLE struct running running_at(int levels, const double *const *plane, size_t i)
{
    const struct running sum = {{plane[0][i], plane[1][i], levels > 2 ? plane[2][i] : 0},
                                plane[levels][i]};
    return sum;
}

/* The sums are those of the weights. NaN or an infinity among those or the values shows in the
 * products. */
PORTABLE void estimate_weighted_as(enum formula formula, bool packed,
                                   const struct figure_terms *terms,
                                   const struct strip *__restrict__ strip,
                                   struct column *__restrict__ column)
{
    const double ddof = terms->ddof;
    const double scale = terms->scale, offset = terms->offset;
    for (size_t i = 0, cells = strip->cells; i < cells; i++) {
        const struct running weights = running_at(SUM_LEVELS, strip->sum, i),
                             products = running_at(PRODUCT_LEVELS, strip->products, i);
        const struct running w = normalised(SUM_LEVELS, weights),
                             p = normalised(PRODUCT_LEVELS, products);
        struct running figure;
        if (formula == FORMULA_DOT || formula == FORMULA_MEAN) {
            figure = packed ? unpacked_products(products, weights, scale, offset) : p;
            figure = formula == FORMULA_MEAN ? quotient_of(figure, w) : figure;
        } else {
            figure = weighted_variance(
                w, p, normalised(PRODUCT_LEVELS, running_at(PRODUCT_LEVELS, strip->squares, i)),
                ddof);
            figure = packed ? scaled_twice(scale, normalised(SUM_LEVELS, figure)) : figure;
        }
        if (formula == FORMULA_STD)
            figure = root_of(normalised(SUM_LEVELS, figure));
        const double value = nearest_or_nan(figure);

        const bool weighs = formula == FORMULA_MEAN || formula == FORMULA_DOT
                                ? fabs(w.level[0]) > 4 * w.lost
                                : w.level[0] > 2 * ddof + 4 * w.lost;
        const bool known = is_finite(products.lost), finite = is_finite(products.level[0]);
        const bool special = weighs & known & !finite & (!packed | is_finite(w.level[0]));
        const double level = packed ? products.level[0] * scale : products.level[0];
        column->unsure[i] = (value != value) & !special;
        column->bits[i] =
            element_of_real(DTYPE_FLOAT64, !special                  ? value
                                           : formula == FORMULA_DOT  ? level
                                           : formula == FORMULA_MEAN ? level / w.level[0]
                                                                     : NAN);
    }
}

PORTABLE void estimate_weighted(enum formula formula, const struct figure_terms *figure,
                                const struct strip *strip, struct column *column)
{
    if (figure->is_packed)
        estimate_weighted_as(formula, true, figure, strip, column);
    else
        estimate_weighted_as(formula, false, figure, strip, column);
}

/* A weighted mean in float32 seldom needs more than one division of doubles. That is within 8 units
 * of their last place, if each sum is as large as its lower levels, and 2^54 times its bound. It
 * then rounds as the exact value does, unless it lies that near to a tie. False if some cell may
 * not. */
PORTABLE bool divide_to_float32(const struct strip *__restrict__ strip,
                                struct column *__restrict__ column)
{
    const double *w0 = strip->sum[0], *w1 = strip->sum[1], *w2 = strip->sum[2],
                 *p0 = strip->products[0], *p1 = strip->products[1], *p2 = strip->products[2],
                 *p3 = strip->products[3];
    uint64_t unsure = 0;
    for (size_t i = 0, cells = strip->cells; i < cells; i++) {
        const double weights = w0[i] + w1[i], products = p0[i] + (p1[i] + p2[i]),
                     mean = products / weights, size = fabs(mean);
        const double excess = fabs(p1[i]) + fabs(p2[i]) + p3[i] * 0x1p54 <= fabs(products)
                                  ? fabs(w1[i]) + w2[i] * 0x1p54
                                  : INFINITY;
        const double checked = products == 0 ? 1 : size;
        const uint64_t near_tie = ((bits_of_double(checked) + 16 - 0x10000000) & 0x1fffffff) <= 32;
        const uint64_t doubt = (excess <= fabs(weights) ? 0 : 1) | (checked >= 0x1p-126 ? 0 : 1) |
                               (checked <= FLT_MAX ? 0 : 1);
        unsure |= doubt | near_tie;
        column->bits[i] = bits_of_double(products == 0 ? 0 : mean);
    }
    for (size_t i = 0, cells = strip->cells; i < cells; i++)
        column->bits[i] = bits_of_float((float)double_of_bits(column->bits[i]));
    return !unsure;
}

/* Three levels below 2^61 add up within 64 bits. */
PORTABLE void add_integers(int levels, const double *const *plane, size_t cells,
                           struct column *column)
{
    for (size_t i = 0; i < cells; i++) {
        bool sure = plane[levels][i] == 0;
        int64_t total = 0;
        for (int k = 0; k < levels; k++) {
            sure &= fabs(plane[k][i]) < 0x1p61;
            total += sure ? (int64_t)plane[k][i] : 0;
        }
        column->bits[i] = (uint64_t)total;
        column->unsure[i] = !sure;
    }
}

PORTABLE bool is_one_double(struct running x)
{
    return x.level[1] == 0 && x.lost == 0;
}

/* True only if the cell's sum or mean is just this value. Means of a few values often are. */
PORTABLE bool is_exactly(const struct figure_terms *figure, const struct strip *strip, size_t i,
                         double value)
{
    const bool weighted = figure->is_weighted, is_mean = figure->formula == FORMULA_MEAN;
    if (figure->is_packed || !(is_mean || figure->formula == FORMULA_SUM))
        return false;
    const struct running sum = running_at(SUM_LEVELS, strip->sum, i),
                         count = {{is_mean ? strip->count[i] : 1, 0, 0}, 0};
    struct running rest = weighted ? running_at(PRODUCT_LEVELS, strip->products, i) : sum;
    add_scaled(&rest, -value, SUM_LEVELS, weighted ? sum : count);
    rest = normalised(PRODUCT_LEVELS, rest);
    return rest.level[0] == 0 && is_one_double(rest);
}

/* Rounding a second time is right unless the first has moved the value onto a tie. Those, and
 * whatever does not plainly fit, are left unsure. */
PORTABLE void convert_column(const struct figure_terms *figure, const struct strip *strip,
                             struct column *column)
{
    const enum dtype from = figure->usual_type, to = figure->result.type;
    const size_t cells = strip->cells;
    for (size_t i = 0; i < cells; i++) {
        const double value = element_real(from, column->bits[i]), size = fabs(value),
                     whole = rint(value);
        bool sure = size < 0x1p52 || (dtype_is_float(from) && dtype_is_float(to)), is_tie = false;
        if (to == DTYPE_FLOAT32) {
            sure &= size == 0 || value != value || (size >= 0x1p-126 && size <= FLT_MAX);
            is_tie = (bits_of_double(value) & 0x1fffffff) == 0x10000000;
        } else if (to == DTYPE_FLOAT16) {
            sure &= size == 0 || value != value || (size >= 0x1p-14 && size <= 65504);
            is_tie = (bits_of_double(value) & 0x3ffffffffff) == 0x20000000000;
        } else if (!dtype_is_float(to)) {
            sure = sure && dtype_holds(to, (int64_t)whole);
            is_tie = fabs(value - whole) == 0.5;
        }
        sure = sure && (!is_tie || is_exactly(figure, strip, i, value));
        column->unsure[i] |= !sure;
        column->bits[i] = dtype_is_float(to) ? element_of_real(to, value)
                                             : element_of_integer(to, sure ? (int64_t)whole : 0);
    }
}

/* What share_is_under would say, from the weights of the values and those of the missing ones. */
PORTABLE void check_shares(const struct figure_terms *figure, const struct strip *strip,
                           struct column *column)
{
    for (size_t i = 0; i < strip->cells; i++) {
        const struct running lacks = running_at(SUM_LEVELS, strip->second_sum, i);
        if (lacks.level[0] == 0 && is_one_double(lacks))
            continue;
        struct running excess =
            scaled(figure->missing_share, SUM_LEVELS, running_at(SUM_LEVELS, strip->sum, i));
        add_scaled(&excess, -figure->valid_share, SUM_LEVELS, lacks);
        excess = normalised(PRODUCT_LEVELS, excess);
        /* Negative weights may cancel. */
        if (!(fabs(excess.level[0]) >= 4 * excess.lost) ||
            !(fabs(lacks.level[0]) > fabs(lacks.level[1]) + 4 * lacks.lost))
            column->unsure[i] = 1;
        else if (excess.level[0] < 0)
            column->unsure[i] = SURELY_ABSENT;
    }
}

PORTABLE void estimate_any(const struct figure_terms *figure, const struct strip *strip,
                           struct column *column)
{
    const enum formula formula = figure->formula;
    if (figure->is_weighted) {
        if (formula == FORMULA_DOT)
            estimate_weighted(FORMULA_DOT, figure, strip, column);
        else if (formula == FORMULA_MEAN)
            estimate_weighted(FORMULA_MEAN, figure, strip, column);
        else if (formula == FORMULA_STD)
            estimate_weighted(FORMULA_STD, figure, strip, column);
        else
            estimate_weighted(FORMULA_VARIANCE, figure, strip, column);
        return;
    }
    if ((formula == FORMULA_SUM && divide_plainly(false, figure, strip, column)) ||
        (formula == FORMULA_MEAN && divide_plainly(true, figure, strip, column)))
        return;
    if (formula == FORMULA_SUM)
        estimate_packed_as(FORMULA_SUM, figure, strip, column);
    else if (formula == FORMULA_MEAN)
        estimate_packed_as(FORMULA_MEAN, figure, strip, column);
    else if (formula == FORMULA_DOT)
        estimate_as(FORMULA_DOT, false, figure, strip, column);
    else if (formula == FORMULA_STD)
        estimate_packed_as(FORMULA_STD, figure, strip, column);
    else if (formula == FORMULA_NORM)
        estimate_packed_as(FORMULA_NORM, figure, strip, column);
    else
        estimate_packed_as(FORMULA_VARIANCE, figure, strip, column);
}

PORTABLE bool fill_quickly(const struct figure_terms *figure, const struct strip *strip,
                           struct column *column)
{
    if (figure->formula != FORMULA_MEAN || !figure->is_weighted || figure->is_packed ||
        figure->result.type != DTYPE_FLOAT32)
        return false;
    memset(column->unsure, 0, sizeof column->unsure);
    return divide_to_float32(strip, column);
}

/* For a figure that has a formula. */
PORTABLE void fill_summed(const struct figure_terms *figure, const struct strip *strip,
                          struct column *column)
{
    if (!fill_quickly(figure, strip, column)) {
        if (dtype_is_float(figure->usual_type))
            estimate_any(figure, strip, column);
        else if (figure->formula == FORMULA_SUM)
            add_integers(SUM_LEVELS, strip->sum, strip->cells, column);
        else
            add_integers(PRODUCT_LEVELS, strip->products, strip->cells, column);
        if (figure->result.type != figure->usual_type)
            convert_column(figure, strip, column);
    }
    if (figure->valid_share > 0)
        check_shares(figure, strip, column);
}

/* For any figure, once its column is filled. */
PORTABLE bool figure_is_absent(const struct figure_terms *figure, const struct strip *strip,
                               const struct column *column, size_t i)
{
    return strip->steps[i] - strip->missing[i] < figure->least_count ||
           (figure->divides_by_weights && strip->sum[0][i] == 0 && strip->sum[1][i] == 0 &&
            strip->sum[SUM_LEVELS][i] == 0) ||
           column->unsure[i] & SURELY_ABSENT;
}
