/* A figure is rounded by the first of three means that can tell its value: an estimate in doubles;
 * MPFR, if the cell's sums lost nothing; or a recount of the cell (recount.h). */
#include "src/reduce/finish.h"

#include "kernels/common/summed_figures.h"
#include "src/core/dtype.h"
#include "src/core/memory.h"
#include "src/core/simd.h"
#include "src/reduce/moments.h"

#include <sys/param.h>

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
PORTABLE void estimate_moments_as(enum figure figure, const struct reduction_terms *terms,
                                  const struct strip *restrict strip,
                                  struct column *restrict column)
{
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

PORTABLE void estimate_moments(enum figure figure, const struct reduction_terms *terms,
                               const struct strip *strip, struct column *column)
{
    if (figure == FIGURE_SLOPE)
        estimate_moments_as(FIGURE_SLOPE, terms, strip, column);
    else if (figure == FIGURE_INTERCEPT)
        estimate_moments_as(FIGURE_INTERCEPT, terms, strip, column);
    else if (figure == FIGURE_STDERR)
        estimate_moments_as(FIGURE_STDERR, terms, strip, column);
    else if (figure == FIGURE_COV)
        estimate_moments_as(FIGURE_COV, terms, strip, column);
    else
        estimate_moments_as(FIGURE_CORR, terms, strip, column);
}

TARGET_AVX2 static void estimate_moments_avx2(enum figure figure,
                                              const struct reduction_terms *terms,
                                              const struct strip *strip, struct column *column)
{
    estimate_moments(figure, terms, strip, column);
}

TARGET_AVX2 static void fill_summed_avx2(const struct figure_terms *figure,
                                         const struct strip *strip, struct column *column)
{
    fill_summed(figure, strip, column);
}

static void take_extremes(const struct reduction *reduction, int index, const struct strip *strip,
                          struct column *column)
{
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

static void fill_from_counts_and_keys(const struct reduction *reduction, int index,
                                      const struct strip *strip, struct column *column)
{
    const enum figure figure = reduction->figure[index];
    const size_t cells = strip->cells;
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
    else
        take_extremes(reduction, index, strip, column);
}

static void fill_column(const struct reduction *reduction, int index,
                        const struct figure_terms *terms, const struct strip *strip,
                        struct column *column)
{
    const enum figure figure = reduction->figure[index];
    const bool has_avx2 = simd_level() >= SIMD_AVX2;
    if (terms->formula != FORMULA_NONE) {
        if (has_avx2)
            fill_summed_avx2(terms, strip, column);
        else
            fill_summed(terms, strip, column);
        return;
    }
    if (!figure_in(PAIR_FIGURES, figure))
        fill_from_counts_and_keys(reduction, index, strip, column);
    else if (has_avx2)
        estimate_moments_avx2(figure, &reduction->terms, strip, column);
    else
        estimate_moments(figure, &reduction->terms, strip, column);
    if (terms->result.type != terms->usual_type)
        convert_column(terms, strip, column);
}

struct figure_terms finish_terms(const struct reduction *reduction, int index)
{
    static const enum formula formulas[FIGURE_KINDS] = {
        [FIGURE_SUM] = FORMULA_SUM,      [FIGURE_MEAN] = FORMULA_MEAN,
        [FIGURE_DOT] = FORMULA_DOT,      [FIGURE_VARIANCE] = FORMULA_VARIANCE,
        [FIGURE_VAR] = FORMULA_VARIANCE, [FIGURE_STD] = FORMULA_STD,
        [FIGURE_NORM] = FORMULA_NORM};
    const struct encoding *values = &reduction->values;
    const struct fraction least = reduction->terms.min_valid;
    return (struct figure_terms){formulas[reduction->figure[index]],
                                 reduction_usual_type(reduction, index),
                                 reduction->result[index],
                                 values->scale,
                                 values->offset,
                                 (double)reduction->terms.ddof,
                                 reduction->keeps & KEEP_WEIGHTS,
                                 values->packed,
                                 reduction_divides_by_weights(reduction),
                                 reduction_least_count(reduction, index),
                                 reduction->terms.map == MAP_LINKS ? (double)least.above : 0,
                                 (double)(least.below - least.above)};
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
static bool exact_sums(const struct reduction *reduction, const struct strip *strip,
                       enum figure figure, size_t i, struct totals totals[MAX_TOTALS])
{
    const unsigned keeps = reduction->keeps;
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
        totals->sum.word[EXACT_NANS] = dtype_is_float(reduction->values.type) &&
                                       (totals->highest == NAN_KEY || totals->lowest == NAN_KEY);
        return true;
    }
    for (int k = 0; k < SUM_LEVELS; k++)
        exact_add(&totals->sum, term_of_real(strip->sum[k][i]));
    for (int k = 0; k < PRODUCT_LEVELS; k++)
        exact_add(&totals->products, term_of_real(strip->products[k][i]));
    const bool has_links = reduction->terms.map == MAP_LINKS;
    if (keeps & KEEP_WEIGHTED_SQUARES || has_links)
        totals[1] = (struct totals){0};
    for (int k = 0; k < SUM_LEVELS && has_links; k++)
        exact_add(&totals[1].sum, term_of_real(strip->second_sum[k][i]));
    for (int k = 0; k < PRODUCT_LEVELS && keeps & KEEP_WEIGHTED_SQUARES; k++)
        add_weighted_square(&totals[1], term_of_real(strip->squares[k][i]), term_of_integer(1, 0),
                            term_of_integer(1, 0));
    return true;
}

/* Deals with the cells of a column that are absent, unsure or marked. */
static bool settle_column(const struct reduction *reduction, int index,
                          const struct figure_terms *terms, const struct strip *strip,
                          struct column *column, cell_state *state, struct error *error)
{
    const struct encoding *result = &terms->result;
    const uint64_t filler = encoding_filler(result);
    uint64_t any = 0;
    for (size_t i = 0; i < strip->cells; i++)
        any |= column->unsure[i] | strip->missing[i] | (strip->steps[i] < terms->least_count);
    if (!any && result->markers == 0 && !terms->divides_by_weights)
        return true;
    for (size_t i = 0; i < strip->cells; i++) {
        struct totals totals[MAX_TOTALS];
        if (figure_is_absent(terms, strip, column, i)) {
            state[i] |= 1u << index;
            column->bits[i] = filler;
        } else if (!column->unsure[i]) {
            if (encoding_marks(result, column->bits[i]))
                return finish_value(reduction, index,
                                    (struct rounded){ROUNDED_ELEMENT, column->bits[i], {""}},
                                    &column->bits[i], error);
        } else if (!exact_sums(reduction, strip, reduction->figure[index], i, totals)) {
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

bool finish_cells(const struct accumulators *accumulators, size_t first, size_t count,
                  struct finish_counts *counts, struct error *error)
{
    static const struct strip_zeros zeros;
    const struct reduction *reduction = accumulators->reduction;
    const int figures = reduction->figures;
    struct figure_terms terms[MAX_FIGURES];
    struct strip strip;
    for (int f = 0; f < figures; f++)
        terms[f] = finish_terms(reduction, f);
    struct column column[MAX_FIGURES];
    for (size_t at = first; at < first + count; at += STRIP) {
        const size_t cells = MIN(STRIP, first + count - at);
        cell_state *state = memset(accumulators->state + at, 0, cells * sizeof *state);
        strip_open(&strip, &accumulators->host, at, cells, accumulators_steps(accumulators, at),
                   &zeros);
        for (int f = 0; f < figures; f++) {
            fill_column(reduction, f, &terms[f], &strip, &column[f]);
            if (!settle_column(reduction, f, &terms[f], &strip, &column[f], state, error))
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
