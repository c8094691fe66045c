#include "src/reduce/reduction.h"

#include <sys/param.h>

const char *const figure_names[FIGURE_KINDS] = {
    "count", "missing", "nan_count", "min",      "max",    "sum",       "mean",      "variance",
    "std",   "norm",    "var",       "dot",      "slope",  "intercept", "stderr",    "cov",
    "corr",  "argmin",  "argmax",    "quantile", "median", "counts",    "comparison"};

/* A negative scale turns the lowest element into the highest value. */
bool reduction_takes_highest(const struct reduction *reduction, enum figure figure)
{
    return (figure == FIGURE_MAX || figure == FIGURE_ARGMAX) != (reduction->values.scale < 0);
}

static unsigned keeps_for(const struct reduction *reduction, enum figure figure)
{
    const struct reduction_terms *terms = &reduction->terms;
    if (figure_in(PAIR_FIGURES, figure))
        return KEEP_PAIR;
    /* A weighted sum of packed values has the offset times the sum of the weights in it. */
    if (terms->weighted && figure == FIGURE_DOT && (terms->packing.packed || terms->has_halves))
        return KEEP_WEIGHTED_MEAN;
    if (terms->weighted && figure != FIGURE_DOT)
        return KEEP_WEIGHTED_MEAN | (figure == FIGURE_MEAN ? 0 : KEEP_WEIGHTED_SQUARES);
    switch (figure) {
    case FIGURE_COUNT:
    case FIGURE_MISSING:
        return 0;
    case FIGURE_NAN_COUNT:
        return dtype_is_float(reduction->values.type) ? KEEP_NANS : 0;
    case FIGURE_MIN:
    case FIGURE_MAX:
        return reduction_takes_highest(reduction, figure) ? KEEP_HIGHEST : KEEP_LOWEST;
    case FIGURE_SUM:
    case FIGURE_MEAN:
        return KEEP_SUM;
    case FIGURE_DOT:
        return KEEP_PRODUCTS;
    case FIGURE_ARGMIN:
    case FIGURE_ARGMAX:
        return reduction->terms.has_positions
                   ? KEEP_EXTREMES
                   : KEEP_HIGHEST | KEEP_INDEX |
                         (reduction_takes_highest(reduction, figure) ? 0 : KEEP_REVERSED);
    case FIGURE_QUANTILE:
    case FIGURE_MEDIAN:
    case FIGURE_HISTOGRAM:
        return KEEP_COUNTERS;
    case FIGURE_COMPARISON:
        return KEEP_DIFFERENCES;
    default:
        return KEEP_SUM | KEEP_PRODUCTS;
    }
}

bool figure_is_count_or_index(enum figure figure)
{
    return figure_in(COUNT_FIGURES | INDEX_FIGURES | FIGURE(HISTOGRAM), figure);
}

bool figure_is_among_values(enum figure figure)
{
    return figure_in(EXTREME_FIGURES | FIGURE(MEAN) | SELECTED_FIGURES, figure);
}

enum dtype reduction_usual_type(const struct reduction *reduction, int index)
{
    const struct encoding *values = &reduction->values;
    const enum figure figure = reduction->figure[index];
    if (figure_is_count_or_index(figure))
        return DTYPE_INT64;
    if (figure == FIGURE_MIN || figure == FIGURE_MAX ||
        (figure == FIGURE_QUANTILE && reduction->terms.quantiles.method != METHOD_LINEAR))
        return reduction->terms.type;
    if ((figure == FIGURE_SUM || figure == FIGURE_DOT) && encoding_is_integer(values))
        return dtype_is_signed(values->type) || (figure == FIGURE_SUM && reduction->terms.is_truth)
                   ? DTYPE_INT64
                   : DTYPE_UINT64;
    return DTYPE_FLOAT64;
}

static struct encoding summed_values(const struct task *task, const struct reduction_terms *terms)
{
    const struct encoding *a = &task->input[0], *b = &task->input[1];
    if (task->inputs == 1 || terms->figures & INDEX_FIGURES)
        return *a;
    if (terms->packing.packed)
        return (struct encoding){.type = DTYPE_FLOAT64,
                                 .packed = true,
                                 .scale = terms->packing.scale,
                                 .offset = terms->packing.offset};
    bool is_signed = dtype_is_signed(a->type) || dtype_is_signed(b->type);
    bool is_integer = encoding_is_integer(a) && encoding_is_integer(b);
    return (struct encoding){.type = !is_integer ? DTYPE_FLOAT64
                                     : is_signed ? DTYPE_INT64
                                                 : DTYPE_UINT64};
}

/* A bound on the magnitude of the integers that an input gives, or infinity if they are none. Only
 * a factor of a dot product is unpacked before it is added. */
static double integer_bound(const struct task *task, int input)
{
    const struct encoding *encoding = &task->input[input];
    if (dtype_is_float(encoding->type) || (encoding->packed && task->inputs > 1))
        return INFINITY;
    return ldexp(1, 8 * (int)dtype_size(encoding->type));
}

/* Integers that stay below 2^53 are never rounded, and so need only level 0. */
static plane_set sum_planes(enum plane first, int levels, double largest_sum)
{
    return (largest_sum < 0x1p53 ? 1 : (2u << levels) - 1) << first;
}

static plane_set planes_for(const struct reduction *reduction, const struct task *task)
{
    const unsigned keeps = reduction->keeps;
    const double largest_sum = integer_bound(task, 0) * (double)MAX(reduction->terms.most_steps, 1);
    plane_set planes = 0;
    if (keeps & KEEP_SUM)
        planes |= sum_planes(PLANE_SUM, SUM_LEVELS,
                             integer_bound(task, task->inputs > 1) *
                                 (double)MAX(reduction->terms.most_steps, 1));
    if (keeps & KEEP_WEIGHTED_SQUARES)
        planes |= sum_planes(PLANE_SQUARES, PRODUCT_LEVELS, INFINITY);
    if (keeps & KEEP_MOMENTS) {
        const double second =
                         reduction->terms.whole_bound > 0 ? reduction->terms.whole_bound : INFINITY,
                     second_sum = second * (double)MAX(reduction->terms.most_steps, 1);
        planes |= ((1u << PLANE_SECOND_SUM) - 1) |
                  sum_planes(PLANE_SECOND_SUM, SUM_LEVELS, second_sum) |
                  sum_planes(PLANE_SECOND_SQUARES, PRODUCT_LEVELS, second_sum * second);
    }
    if (keeps & KEEP_PRODUCTS)
        planes |= sum_planes(PLANE_PRODUCTS, PRODUCT_LEVELS,
                             largest_sum * integer_bound(task, task->inputs > 1));
    planes |= (keeps & KEEP_LOWEST ? 1u << PLANE_LOWEST : 0) |
              (keeps & KEEP_HIGHEST ? 1u << PLANE_HIGHEST : 0) |
              (keeps & KEEP_NANS ? 1u << PLANE_NANS : 0) |
              (keeps & KEEP_INDEX ? 1u << PLANE_AT : 0);
    if (reduction_scatters(reduction) && !(keeps & KEEP_COUNTERS))
        planes |= 1u << PLANE_STEPS;
    if (task->has_links)
        return planes | (encoding_has_missing(&task->input[0])
                             ? sum_planes(PLANE_SECOND_SUM, SUM_LEVELS, INFINITY)
                             : 0);
    for (int i = 0; i < task->inputs; i++)
        planes |= encoding_has_missing(&task->input[i]) ? 1u << PLANE_MISSING : 0;
    return planes;
}

/* Counts, indices and sums of truth values are int32 if they must fit, since CDO ignores the marker
 * of int64 and so misreads missing cells. */
static enum dtype result_type(const struct reduction *reduction, int index)
{
    const struct reduction_terms *terms = &reduction->terms;
    const enum figure figure = reduction->figure[index];
    const uint64_t most = 1u << figure & INDEX_FIGURES ? terms->index_limit : terms->most_steps;
    const bool counts =
        figure_is_count_or_index(figure) || (figure == FIGURE_SUM && terms->is_truth);
    return counts && most <= INT32_MAX ? DTYPE_INT32 : reduction_usual_type(reduction, index);
}

/* Counts beside other figures are never converted. */
struct reduction reduction_for(const struct reduction_terms *terms, const struct task *task)
{
    struct reduction reduction = {.terms = *terms,
                                  .values = summed_values(task, terms),
                                  .keeps = (terms->has_halves ? KEEP_HALVES : 0) |
                                           (terms->has_positions ? KEEP_POSITIONS : 0)};
    for (enum figure figure = 0; figure < FIGURE_KINDS; figure++) {
        if (!(terms->figures >> figure & 1))
            continue;
        const int index = reduction.figures++;
        const bool converts = terms->is_converted && (!figure_in(COUNT_FIGURES, figure) ||
                                                      terms->figures == FIGURE(COUNT));
        reduction.figure[index] = terms->weighted && figure == FIGURE_SUM ? FIGURE_DOT : figure;
        reduction.keeps |= keeps_for(&reduction, reduction.figure[index]);
        reduction.result[index].type =
            converts ? terms->converted_type : result_type(&reduction, index);
    }
    reduction.planes = planes_for(&reduction, task);
    return reduction;
}

const char *reduction_name(const struct reduction *reduction, int index)
{
    const enum figure figure = reduction->figure[index];
    return figure_names[reduction->terms.weighted && figure == FIGURE_DOT ? FIGURE_SUM : figure];
}

bool reduction_needs_cells(const struct reduction *reduction)
{
    return reduction->terms.map != MAP_NONE ||
           reduction->keeps & ((KEEP_ANY & ~KEEP_ALL) | KEEP_COUNTERS | KEEP_MOMENTS);
}

bool reduction_divides_by_weights(const struct reduction *reduction)
{
    return reduction->terms.weighted && reduction->figure[0] != FIGURE_DOT;
}

uint64_t reduction_least_count(const struct reduction *reduction, int index)
{
    const struct reduction_terms *terms = &reduction->terms;
    switch (reduction->figure[index]) {
    case FIGURE_COUNT:
    case FIGURE_MISSING:
    case FIGURE_NAN_COUNT:
        /* Beside other figures, the counts tell why those are absent. */
        return reduction->figures == 1 ? terms->min_count : 0;
    case FIGURE_SUM:
    case FIGURE_NORM:
    case FIGURE_DOT:
        return terms->has_min_count ? terms->min_count : terms->most_steps > 0;
    case FIGURE_HISTOGRAM:
        return terms->min_count;
    case FIGURE_STDERR:
        return MAX(terms->min_count, 3);
    case FIGURE_COV:
    case FIGURE_VARIANCE:
    case FIGURE_VAR:
    case FIGURE_STD:
        return MAX(terms->min_count, terms->weighted ? 1 : terms->ddof + 1);
    default:
        return MAX(terms->min_count, 1);
    }
}

bool reduction_may_be_absent(const struct reduction *reduction, int index)
{
    const uint64_t least = reduction_least_count(reduction, index);
    return reduction_divides_by_weights(reduction) || reduction->keeps & KEEP_MOMENTS ||
           (least > 0 &&
            (reduction->planes >> PLANE_MISSING & 1 || reduction->terms.least_steps < least));
}

static struct rounded round_count(enum dtype type, uint64_t count)
{
    const struct encoding plain = {.type = DTYPE_UINT64};
    return round_key(type, element_key(plain.type, count), &plain);
}

struct rounded reduction_value(const struct reduction *reduction, int index,
                               const struct totals *totals, uint64_t steps)
{
    const struct encoding *values = &reduction->values;
    const enum figure figure = reduction->figure[index];
    const enum dtype type = reduction->result[index].type;
    const uint64_t count = steps - totals->missing, ddof = reduction->terms.ddof;
    const bool weighted = reduction->terms.weighted;
    if (count < reduction_least_count(reduction, index) ||
        (reduction->terms.map == MAP_LINKS &&
         share_is_under(&totals[0].sum, &totals[1].sum, reduction->terms.min_valid)))
        return (struct rounded){.kind = ROUNDED_ABSENT};
    switch (figure) {
    case FIGURE_COUNT:
        return round_count(type, count);
    case FIGURE_MISSING:
        return round_count(type, totals->missing);
    case FIGURE_NAN_COUNT:
        return round_count(type, totals->sum.word[EXACT_NANS]);
    case FIGURE_MIN:
    case FIGURE_MAX:
        if (totals->sum.word[EXACT_NANS] > 0)
            return round_sum(type, &totals->sum, values, count, 1);
        return round_key(
            type, reduction_takes_highest(reduction, figure) ? totals->highest : ~totals->lowest,
            values);
    case FIGURE_SUM:
        return round_sum(type, &totals->sum, values, count, 1);
    case FIGURE_DOT:
        return values->packed ? round_weighted_sum(type, totals, values)
                              : round_sum(type, &totals->products, values, count, 1);
    case FIGURE_MEAN:
        return weighted ? round_weighted_mean(type, totals, values)
                        : round_sum(type, &totals->sum, values, count, count);
    case FIGURE_NORM:
        return round_norm(type, totals, values, count);
    case FIGURE_SLOPE:
    case FIGURE_INTERCEPT:
    case FIGURE_STDERR:
        return round_line(type, totals, count, figure - FIGURE_SLOPE, reduction->terms.slope_unit);
    case FIGURE_COV:
        return round_covariance(type, totals, count, ddof);
    case FIGURE_CORR:
        return round_correlation(type, totals, count);
    default:
        return weighted ? round_weighted_variance(type, totals, values, ddof, figure == FIGURE_STD)
                        : round_variance(type, totals, values, count, ddof, figure == FIGURE_STD);
    }
}
