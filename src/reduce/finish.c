/* A figure is rounded by the first of three means that can tell its value: an estimate in doubles;
 * MPFR, if the cell's sums lost nothing; or a recount of the cell (recount.h). */
#include "src/reduce/finish.h"

#include "kernels/common/estimate.h"
#include "src/core/dtype.h"
#include "src/core/memory.h"
#include "src/core/simd.h"
#include "src/reduce/moments.h"

#include <float.h>
#include <sys/param.h>

enum { STRIP = 256 };

/* Some cells, with zeros in place of the planes that the job lacks. */
struct strip {
    const struct reduction *reduction;
    size_t cells;
    uint64_t steps[STRIP];
    const double *sum[SUM_LEVELS + 1], *products[PRODUCT_LEVELS + 1], *squares[PRODUCT_LEVELS + 1];
    const double *second_sum[SUM_LEVELS + 1], *second_squares[PRODUCT_LEVELS + 1];
    const uint64_t *lowest, *highest, *missing, *nans, *at;
    double count[STRIP];
};

/* One figure of a strip. */
struct column {
    uint64_t bits[STRIP];

    uint64_t unsure[STRIP]; /* 0 or 1, and perhaps this bit: */
};

enum { SURELY_ABSENT = 2 };

enum formula {
    FORMULA_SUM,
    FORMULA_MEAN,
    FORMULA_DOT,
    FORMULA_VARIANCE,
    FORMULA_STD,
    FORMULA_NORM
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
PORTABLE void estimate_as(enum formula formula, bool packed, const struct strip *strip,
                          struct column *restrict column)
{
    const struct strip *restrict own = strip;
    const double scale = own->reduction->values.scale, offset = own->reduction->values.offset;
    const double ddof = (double)own->reduction->terms.ddof;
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

PORTABLE void estimate_packed_as(enum formula formula, const struct strip *strip,
                                 struct column *column)
{
    if (strip->reduction->values.packed)
        estimate_as(formula, true, strip, column);
    else
        estimate_as(formula, false, strip, column);
}

/* Where every sum is its level 0, a division rounds it as it should. False if one is not. */
PORTABLE bool divide_plainly(bool by_count, const struct strip *strip,
                             struct column *restrict column)
{
    const double *first = strip->sum[0], *second = strip->sum[1], *lost = strip->sum[2];
    const size_t cells = strip->cells;
    uint64_t any = 0;
    for (size_t i = 0; i < cells; i++)
        any |= bits_of_double(second[i]) | bits_of_double(lost[i]);
    if (any || strip->reduction->values.packed)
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
    return (struct running){{plane[0][i], plane[1][i], levels > 2 ? plane[2][i] : 0},
                            plane[levels][i]};
}

/* The sums are those of the weights. NaN or an infinity among those or the values shows in the
 * products. */
PORTABLE void estimate_weighted_as(enum formula formula, bool packed,
                                   const struct strip *restrict strip,
                                   struct column *restrict column)
{
    const double ddof = (double)strip->reduction->terms.ddof;
    const double scale = strip->reduction->values.scale, offset = strip->reduction->values.offset;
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

PORTABLE void estimate_weighted(enum formula formula, const struct strip *strip,
                                struct column *column)
{
    if (strip->reduction->values.packed)
        estimate_weighted_as(formula, true, strip, column);
    else
        estimate_weighted_as(formula, false, strip, column);
}

/* A weighted mean in float32 seldom needs more than one division of doubles. That is within 8 units
 * of their last place, if each sum is as large as its lower levels, and 2^54 times its bound. It
 * then rounds as the exact value does, unless it lies that near to a tie. False if some cell may
 * not. */
PORTABLE bool divide_to_float32(const struct strip *restrict strip, struct column *restrict column)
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

TARGET_AVX2 static bool divide_to_float32_avx2(const struct strip *strip, struct column *column)
{
    return divide_to_float32(strip, column);
}

PORTABLE struct moments moments_at(const struct strip *strip, size_t i)
{
    return (struct moments){running_at(SUM_LEVELS, strip->sum, i),
                            running_at(SUM_LEVELS, strip->second_sum, i),
                            running_at(PRODUCT_LEVELS, strip->squares, i),
                            running_at(PRODUCT_LEVELS, strip->second_squares, i),
                            running_at(PRODUCT_LEVELS, strip->products, i),
                            strip->count[i]};
}

/* A NaN or an infinity among the pairs makes every figure NaN. */
PORTABLE void estimate_moments_as(enum figure figure, const struct strip *restrict strip,
                                  struct column *restrict column)
{
    const struct reduction_terms *terms = &strip->reduction->terms;
    const struct slope_unit unit = terms->slope_unit;
    const double ddof = (double)terms->ddof;
    for (size_t i = 0, cells = strip->cells; i < cells; i++) {
        const struct moments moments = moments_at(strip, i);
        const bool known = both_finite(moments.a.lost, moments.b.lost),
                   special = known & !both_finite(moments.a.level[0], moments.b.level[0]);
        bool is_absent;
        const double value = moments_estimate(figure, moments, ddof, unit, &is_absent);
        column->bits[i] = element_of_real(DTYPE_FLOAT64, special ? NAN : value);
        column->unsure[i] = special ? 0 : is_absent ? SURELY_ABSENT : value != value;
    }
}

PORTABLE void estimate_moments(enum figure figure, const struct strip *strip, struct column *column)
{
    if (figure == FIGURE_SLOPE)
        estimate_moments_as(FIGURE_SLOPE, strip, column);
    else if (figure == FIGURE_INTERCEPT)
        estimate_moments_as(FIGURE_INTERCEPT, strip, column);
    else if (figure == FIGURE_STDERR)
        estimate_moments_as(FIGURE_STDERR, strip, column);
    else if (figure == FIGURE_COV)
        estimate_moments_as(FIGURE_COV, strip, column);
    else
        estimate_moments_as(FIGURE_CORR, strip, column);
}

PORTABLE void estimate_any(enum figure figure, const struct strip *strip, struct column *column)
{
    if (strip->reduction->keeps & KEEP_MOMENTS) {
        estimate_moments(figure, strip, column);
        return;
    }
    if (strip->reduction->keeps & KEEP_WEIGHTS) {
        if (figure == FIGURE_DOT)
            estimate_weighted(FORMULA_DOT, strip, column);
        else if (figure == FIGURE_MEAN)
            estimate_weighted(FORMULA_MEAN, strip, column);
        else if (figure == FIGURE_STD)
            estimate_weighted(FORMULA_STD, strip, column);
        else
            estimate_weighted(FORMULA_VARIANCE, strip, column);
        return;
    }
    if ((figure == FIGURE_SUM && divide_plainly(false, strip, column)) ||
        (figure == FIGURE_MEAN && divide_plainly(true, strip, column)))
        return;
    if (figure == FIGURE_SUM)
        estimate_packed_as(FORMULA_SUM, strip, column);
    else if (figure == FIGURE_MEAN)
        estimate_packed_as(FORMULA_MEAN, strip, column);
    else if (figure == FIGURE_DOT)
        estimate_as(FORMULA_DOT, false, strip, column);
    else if (figure == FIGURE_STD)
        estimate_packed_as(FORMULA_STD, strip, column);
    else if (figure == FIGURE_NORM)
        estimate_packed_as(FORMULA_NORM, strip, column);
    else
        estimate_packed_as(FORMULA_VARIANCE, strip, column);
}

TARGET_AVX2 static void estimate_avx2(enum figure figure, const struct strip *strip,
                                      struct column *column)
{
    estimate_any(figure, strip, column);
}

static void estimate_reals(enum figure figure, const struct strip *strip, struct column *column)
{
    if (simd_level() >= SIMD_AVX2)
        estimate_avx2(figure, strip, column);
    else
        estimate_any(figure, strip, column);
}

/* Three levels below 2^61 add up within 64 bits. */
static void add_integers(int levels, const double *const *plane, size_t cells,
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

static void take_extremes(const struct strip *strip, int index, struct column *column)
{
    const struct reduction *reduction = strip->reduction;
    const struct encoding *values = &reduction->values;
    const bool highest = reduction_takes_highest(reduction, reduction->figure[index]);
    const enum dtype type = reduction_usual_type(reduction, index);
    const uint64_t nan = dtype_is_float(type) ? element_of_real(type, NAN) : 0;
    const uint64_t kept = UINT64_MAX >> (64 - 8 * dtype_size(type));
    for (size_t i = 0; i < strip->cells; i++) {
        uint64_t key = highest ? strip->highest[i] : strip->lowest[i];
        if (strip->count[i] == 0 || (dtype_is_float(values->type) && key == NAN_KEY))
            column->bits[i] = strip->count[i] == 0 ? 0 : nan;
        else if (values->packed)
            column->bits[i] = round_extreme(highest ? key : ~key, values);
        else
            column->bits[i] = element_of_key(values->type, highest ? key : ~key) & kept;
    }
}

static bool is_one_double(struct running x)
{
    return x.level[1] == 0 && x.lost == 0;
}

/* True only if the cell's sum or mean is just this value. Means of a few values often are. */
static bool is_exactly(const struct strip *strip, enum figure figure, size_t i, double value)
{
    const struct reduction *reduction = strip->reduction;
    const bool weighted = reduction->keeps & KEEP_WEIGHTS;
    if (reduction->values.packed || !(figure == FIGURE_MEAN || figure == FIGURE_SUM))
        return false;
    const struct running sum = running_at(SUM_LEVELS, strip->sum, i),
                         count = {{figure == FIGURE_MEAN ? strip->count[i] : 1, 0, 0}, 0};
    struct running rest = weighted ? running_at(PRODUCT_LEVELS, strip->products, i) : sum;
    add_scaled(&rest, -value, SUM_LEVELS, weighted ? sum : count);
    rest = normalised(PRODUCT_LEVELS, rest);
    return rest.level[0] == 0 && is_one_double(rest);
}

/* Rounding a second time is right unless the first has moved the value onto a tie. Those, and
 * whatever does not plainly fit, are left unsure. */
static void convert_column(const struct strip *strip, int index, struct column *column)
{
    const enum dtype from = reduction_usual_type(strip->reduction, index),
                     to = strip->reduction->result[index].type;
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
        sure = sure && (!is_tie || is_exactly(strip, strip->reduction->figure[index], i, value));
        column->unsure[i] |= !sure;
        column->bits[i] = dtype_is_float(to) ? element_of_real(to, value)
                                             : element_of_integer(to, sure ? (int64_t)whole : 0);
    }
}

/* What share_is_under would say, from the weights of the values and those of the missing ones. */
static void check_shares(const struct strip *strip, struct column *column)
{
    const struct fraction least = strip->reduction->terms.min_valid;
    for (size_t i = 0; i < strip->cells; i++) {
        const struct running lacks = running_at(SUM_LEVELS, strip->second_sum, i);
        if (least.above == 0 || (lacks.level[0] == 0 && is_one_double(lacks)))
            continue;
        struct running excess = scaled((double)(least.below - least.above), SUM_LEVELS,
                                       running_at(SUM_LEVELS, strip->sum, i));
        add_scaled(&excess, -(double)least.above, SUM_LEVELS, lacks);
        excess = normalised(PRODUCT_LEVELS, excess);
        /* Negative weights may cancel. */
        if (!(fabs(excess.level[0]) >= 4 * excess.lost) ||
            !(fabs(lacks.level[0]) > fabs(lacks.level[1]) + 4 * lacks.lost))
            column->unsure[i] = 1;
        else if (excess.level[0] < 0)
            column->unsure[i] = SURELY_ABSENT;
    }
}

static bool fill_quickly(const struct strip *strip, int index, struct column *column)
{
    const struct reduction *reduction = strip->reduction;
    if (reduction->figure[index] != FIGURE_MEAN || !reduction->terms.weighted ||
        reduction->values.packed || reduction->result[index].type != DTYPE_FLOAT32)
        return false;
    memset(column->unsure, 0, sizeof column->unsure);
    return simd_level() >= SIMD_AVX2 ? divide_to_float32_avx2(strip, column)
                                     : divide_to_float32(strip, column);
}

static void fill_column(const struct strip *strip, int index, struct column *column)
{
    const struct reduction *reduction = strip->reduction;
    const enum figure figure = reduction->figure[index];
    const size_t cells = strip->cells;
    if (!figure_in(SUMMED_FIGURES, figure) || reduction->keeps & KEEP_INDEX)
        memset(column->unsure, 0, sizeof column->unsure);

    if (figure == FIGURE_COUNT)
        for (size_t i = 0; i < cells; i++)
            column->bits[i] = strip->steps[i] - strip->missing[i];
    else if (figure == FIGURE_MISSING || figure == FIGURE_NAN_COUNT)
        memcpy(column->bits, figure == FIGURE_MISSING ? strip->missing : strip->nans,
               cells * sizeof *column->bits);
    else if (reduction->keeps & KEEP_INDEX)
        for (size_t i = 0; i < cells; i++)
            column->bits[i] = ~strip->at[i];
    else if (figure == FIGURE_MIN || figure == FIGURE_MAX)
        take_extremes(strip, index, column);

    else if (dtype_is_float(reduction_usual_type(reduction, index)))
        estimate_reals(figure, strip, column);
    else if (figure == FIGURE_SUM)
        add_integers(SUM_LEVELS, strip->sum, cells, column);
    else
        add_integers(PRODUCT_LEVELS, strip->products, cells, column);
    if (reduction->result[index].type != reduction_usual_type(reduction, index))
        convert_column(strip, index, column);
}

bool finish_value(const struct reduction *reduction, int index, struct rounded value,
                  uint64_t *bits, struct error *error)
{
    const struct encoding *result = &reduction->result[index];
    *bits = value.kind == ROUNDED_ELEMENT ? value.bits : encoding_filler(result);
    if (value.kind == ROUNDED_LARGE && reduction->terms.is_converted)
        return FAIL(error, "a result, %s, does not fit in --out-dtype %s", value.digits.text,
                    dtype_name(result->type));
    if (value.kind == ROUNDED_LARGE)
        return FAIL(
            error,
            "a %s does not fit in %s, the type of a result with --axis, --keep-dims or -o; %s",
            reduction->figure[index] == FIGURE_DOT ? "dot product" : "sum",
            dtype_name(result->type),
            reduction->figure[index] == FIGURE_DOT
                ? "cudist mul --dtype float64 gives products that cudist sum can add"
                : "cudist mean, std, min and max have no such limit");
    if (value.kind == ROUNDED_ABSENT || !encoding_marks(result, value.bits))
        return true;
    return dtype_is_float(result->type)
               ? FAIL(error, COLLISION_TEXT)
               : FAIL(error, "a result equals the %s value that marks missing ones",
                      dtype_name(result->type));
}

static bool exact_moments(const struct strip *strip, size_t i, struct totals totals[MAX_TOTALS])
{
    const struct moments moments = moments_at(strip, i);
    const struct {
        const struct running *from;
        struct exact *to;
    } sums[] = {{&moments.a, &totals[TOTALS_OF_FIRST].sum},
                {&moments.aa, &totals[TOTALS_OF_FIRST].products},
                {&moments.b, &totals[TOTALS_OF_SECOND].sum},
                {&moments.bb, &totals[TOTALS_OF_SECOND].products},
                {&moments.ab, &totals[TOTALS_OF_BOTH].products}};
    bool are_exact = true;
    memset(totals, 0, MAX_TOTALS * sizeof *totals);
    totals->missing = (int64_t)strip->missing[i];
    for (size_t s = 0; s < COUNT_OF(sums); s++) {
        are_exact &= sums[s].from->lost == 0 && is_finite(sums[s].from->level[0]);
        for (int k = 0; k < PRODUCT_LEVELS; k++)
            exact_add(sums[s].to, term_of_real(sums[s].from->level[k]));
    }
    return are_exact;
}

/* False if the sums that the figure needs have lost something. */
static bool exact_sums(const struct strip *strip, enum figure figure, size_t i,
                       struct totals totals[MAX_TOTALS])
{
    const unsigned keeps = strip->reduction->keeps;
    if (keeps & KEEP_MOMENTS)
        return exact_moments(strip, i, totals);
    const bool needs_products = figure_in(PRODUCT_FIGURES, figure) || keeps & KEEP_WEIGHTS;
    if ((figure_in(SUMMED_FIGURES, figure) && strip->sum[SUM_LEVELS][i] != 0) ||
        (needs_products && strip->products[PRODUCT_LEVELS][i] != 0) ||
        strip->squares[PRODUCT_LEVELS][i] != 0 || strip->second_sum[SUM_LEVELS][i] != 0)
        return false;
    totals[0] = (struct totals){.missing = (int64_t)strip->missing[i],
                                .highest = strip->highest[i],
                                .lowest = strip->lowest[i]};
    if (!figure_in(SUMMED_FIGURES, figure)) {
        totals->sum.word[EXACT_NANS] = dtype_is_float(strip->reduction->values.type) &&
                                       (totals->highest == NAN_KEY || totals->lowest == NAN_KEY);
        return true;
    }
    for (int k = 0; k < SUM_LEVELS; k++)
        exact_add(&totals->sum, term_of_real(strip->sum[k][i]));
    for (int k = 0; k < PRODUCT_LEVELS; k++)
        exact_add(&totals->products, term_of_real(strip->products[k][i]));
    const bool has_links = strip->reduction->terms.map == MAP_LINKS;
    if (keeps & KEEP_WEIGHTED_SQUARES || has_links)
        totals[1] = (struct totals){0};
    for (int k = 0; k < SUM_LEVELS && has_links; k++)
        exact_add(&totals[1].sum, term_of_real(strip->second_sum[k][i]));
    for (int k = 0; k < PRODUCT_LEVELS && keeps & KEEP_WEIGHTED_SQUARES; k++)
        add_weighted_square(&totals[1], term_of_real(strip->squares[k][i]), term_of_integer(1, 0),
                            term_of_integer(1, 0));
    return true;
}

static bool has_no_weight(const struct strip *strip, size_t i)
{
    return reduction_divides_by_weights(strip->reduction) && strip->sum[0][i] == 0 &&
           strip->sum[1][i] == 0 && strip->sum[SUM_LEVELS][i] == 0;
}

/* Deals with the cells of a column that are absent, unsure or marked. */
static bool settle_column(const struct strip *strip, int index, struct column *column,
                          cell_state *state, struct error *error)
{
    const struct reduction *reduction = strip->reduction;
    const struct encoding *result = &reduction->result[index];
    const uint64_t least = reduction_least_count(reduction, index);
    const uint64_t filler = encoding_filler(result);
    uint64_t any = 0;
    for (size_t i = 0; i < strip->cells; i++)
        any |= column->unsure[i] | strip->missing[i] | (strip->steps[i] < least);
    if (!any && result->markers == 0 && !reduction_divides_by_weights(reduction))
        return true;
    for (size_t i = 0; i < strip->cells; i++) {
        struct totals totals[MAX_TOTALS];
        if (strip->steps[i] - strip->missing[i] < least || has_no_weight(strip, i) ||
            column->unsure[i] & SURELY_ABSENT) {
            state[i] |= 1u << index;
            column->bits[i] = filler;
        } else if (!column->unsure[i]) {
            if (encoding_marks(result, column->bits[i]))
                return finish_value(reduction, index,
                                    (struct rounded){ROUNDED_ELEMENT, column->bits[i], {""}},
                                    &column->bits[i], error);
        } else if (!exact_sums(strip, reduction->figure[index], i, totals)) {
            state[i] |= CELL_IN_DOUBT;
        } else {
            const struct rounded value = reduction_value(reduction, index, totals, strip->steps[i]);
            state[i] |= (value.kind == ROUNDED_ABSENT) << index;
            if (!finish_value(reduction, index, value, &column->bits[i], error))
                return false;
        }
    }
    return true;
}

static void open_strip(const struct accumulators *accumulators, size_t first, size_t cells,
                       struct strip *strip)
{
    static const double no_reals[STRIP];
    static const uint64_t no_words[STRIP];
    const struct cells host = cells_from(&accumulators->host, first);
    const void *plane[PLANE_COUNT];
    for (int p = 0; p < PLANE_COUNT; p++)
        plane[p] = host.plane[p]      ? host.plane[p]
                   : p < PLANE_LOWEST ? (void *)no_reals
                                      : (void *)no_words;
    strip->reduction = accumulators->reduction;
    strip->cells = cells;
    for (int k = 0; k <= SUM_LEVELS; k++)
        strip->sum[k] = plane[PLANE_SUM + k];
    for (int k = 0; k <= PRODUCT_LEVELS; k++)
        strip->products[k] = plane[PLANE_PRODUCTS + k];
    strip->lowest = plane[PLANE_LOWEST];
    strip->highest = plane[PLANE_HIGHEST];
    strip->missing = plane[PLANE_MISSING];
    strip->nans = plane[PLANE_NANS];
    strip->at = plane[PLANE_AT];
    for (int k = 0; k <= SUM_LEVELS; k++)
        strip->second_sum[k] = plane[PLANE_SECOND_SUM + k];
    for (int k = 0; k <= PRODUCT_LEVELS; k++) {
        strip->squares[k] = plane[PLANE_SQUARES + k];
        strip->second_squares[k] = plane[PLANE_SECOND_SQUARES + k];
    }
    const uint64_t alike = accumulators_steps(accumulators, first), *own = host.plane[PLANE_STEPS];
    for (size_t i = 0; i < cells; i++)
        strip->steps[i] = own ? own[i] : alike;
    const bool counts_vary = own || host.plane[PLANE_MISSING];
    for (size_t i = 0; i < cells && !counts_vary; i++)
        strip->count[i] = (double)alike;
    for (size_t i = 0; i < cells && counts_vary; i++)
        strip->count[i] = (double)(int64_t)(strip->steps[i] - strip->missing[i]);
}

bool finish_cells(const struct accumulators *accumulators, size_t first, size_t count,
                  struct finish_counts *counts, struct error *error)
{
    const int figures = accumulators->reduction->figures;
    struct strip strip;
    struct column column[MAX_FIGURES];
    for (size_t at = first; at < first + count; at += STRIP) {
        const size_t cells = MIN(STRIP, first + count - at);
        cell_state *state = memset(accumulators->state + at, 0, cells * sizeof *state);
        open_strip(accumulators, at, cells, &strip);
        for (int f = 0; f < figures; f++) {
            if (!fill_quickly(&strip, f, &column[f]))
                fill_column(&strip, f, &column[f]);
            if (accumulators->reduction->terms.map == MAP_LINKS)
                check_shares(&strip, &column[f]);
            if (!settle_column(&strip, f, &column[f], state, error))
                return false;
        }
        uint64_t values = 0;
        uint16_t in_doubt = 0;
        for (size_t i = 0; i < cells; i++)
            values += strip.steps[i] - strip.missing[i];
        for (size_t i = 0; i < cells; i++)
            in_doubt += state[i] / CELL_IN_DOUBT;
        counts->values += values;
        counts->in_doubt += in_doubt;
        for (int f = 0; f < figures; f++)
            memcpy(accumulators->finished[f] + at, column[f].bits, cells * sizeof(uint64_t));
    }
    return true;
}

bool finish_exactly(const struct accumulators *accumulators, size_t cell,
                    const struct totals *totals, struct error *error)
{
    const struct reduction *reduction = accumulators->reduction;
    accumulators->state[cell] = 0;
    for (int f = 0; f < reduction->figures; f++) {
        struct rounded value =
            reduction_value(reduction, f, totals, accumulators_steps(accumulators, cell));
        accumulators->state[cell] |= (value.kind == ROUNDED_ABSENT) << f;
        if (!finish_value(reduction, f, value, &accumulators->finished[f][cell], error))
            return false;
    }
    return true;
}
