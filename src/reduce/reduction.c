#include "src/reduce/reduction.h"

#include "src/core/dtype.h"
#include "src/core/rounding.h"

#include <sys/param.h>

const char *const figure_names[FIGURE_KINDS] = {"count", "missing", "nan_count", "min",
                                                "max",   "sum",     "mean",      "variance",
                                                "std",   "norm",    "var",       "dot"};

/* A negative scale turns the lowest element into the highest value. */
bool reduction_takes_highest(const struct reduction *reduction, enum figure figure)
{
    return (figure == FIGURE_MAX) != (reduction->values.scale < 0);
}

static unsigned keeps_for(const struct reduction *reduction, enum figure figure)
{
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
    default:
        return KEEP_SUM | KEEP_PRODUCTS;
    }
}

static enum dtype type_for(const struct encoding *values, enum figure figure)
{
    if (figure <= FIGURE_NAN_COUNT)
        return DTYPE_INT64;
    if (figure == FIGURE_MIN || figure == FIGURE_MAX)
        return dtype_of_values(values);
    if ((figure == FIGURE_SUM || figure == FIGURE_DOT) && encoding_is_integer(values))
        return dtype_is_signed(values->type) ? DTYPE_INT64 : DTYPE_UINT64;
    return DTYPE_FLOAT64;
}

static struct encoding summed_values(const struct task *task)
{
    const struct encoding *a = &task->input[0], *b = &task->input[1];
    if (task->map != MAP_NONE)
        return (struct encoding){.type = task->mapped.type};
    if (task->inputs == 1)
        return *a;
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
    if (dtype_is_float(encoding->type) || (encoding->packed && task->inputs == 2))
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
    const double largest_sum = integer_bound(task, 0) * (double)MAX(reduction->steps, 1);
    plane_set planes = 0;
    if (keeps & KEEP_SUM)
        planes |= sum_planes(PLANE_SUM, SUM_LEVELS, largest_sum);
    if (keeps & KEEP_PRODUCTS)
        planes |= sum_planes(PLANE_PRODUCTS, PRODUCT_LEVELS,
                             largest_sum * integer_bound(task, task->inputs - 1));
    planes |= (keeps & KEEP_LOWEST ? 1u << PLANE_LOWEST : 0) |
              (keeps & KEEP_HIGHEST ? 1u << PLANE_HIGHEST : 0) |
              (keeps & KEEP_NANS ? 1u << PLANE_NANS : 0);
    for (int i = 0; i < task->inputs; i++)
        planes |= encoding_has_missing(&task->input[i]) ? 1u << PLANE_MISSING : 0;
    return planes;
}

struct reduction reduction_for(const struct reduction_terms *terms, const struct task *task,
                               uint64_t steps)
{
    struct reduction reduction = {.terms = *terms, .values = summed_values(task), .steps = steps};
    for (enum figure figure = 0; figure < FIGURE_KINDS; figure++) {
        if (terms->figures >> figure & 1) {
            reduction.keeps |= keeps_for(&reduction, figure);
            reduction.result[reduction.figures].type = type_for(&reduction.values, figure);
            reduction.figure[reduction.figures++] = figure;
        }
    }
    reduction.planes = planes_for(&reduction, task);
    return reduction;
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
        return terms->min_count;
    case FIGURE_VARIANCE:
    case FIGURE_VAR:
    case FIGURE_STD:
        return MAX(terms->min_count, terms->ddof + 1);
    default:
        return MAX(terms->min_count, 1);
    }
}

static struct value element(uint64_t bits)
{
    return (struct value){.kind = VALUE_ELEMENT, .bits = bits};
}

static struct value real(double value)
{
    return element(element_of_real(DTYPE_FLOAT64, value));
}

static struct value sum_value(const struct exact *sum, const struct encoding *values,
                              enum dtype type, uint64_t count)
{
    uint64_t bits;
    if (dtype_is_float(type))
        return real(round_sum(sum, values, count, 1));
    return exact_element(sum, type, &bits)
               ? element(bits)
               : (struct value){.kind = VALUE_LARGE, .digits = exact_decimal(sum)};
}

struct value reduction_value(const struct reduction *reduction, int index,
                             const struct totals *totals)
{
    const struct encoding *values = &reduction->values;
    const enum figure figure = reduction->figure[index];
    const enum dtype type = reduction->result[index].type;
    const uint64_t count = reduction->steps - totals->missing;
    if (count < reduction_least_count(reduction, index))
        return (struct value){.kind = VALUE_ABSENT};
    switch (figure) {
    case FIGURE_COUNT:
        return element(count);
    case FIGURE_MISSING:
        return element(totals->missing);
    case FIGURE_NAN_COUNT:
        return element(totals->sum.word[EXACT_NANS]);
    case FIGURE_MIN:
    case FIGURE_MAX:
        if (totals->sum.word[EXACT_NANS] > 0)
            return element(element_of_real(type, NAN));
        return element(round_extreme(reduction_takes_highest(reduction, figure) ? totals->highest
                                                                                : ~totals->lowest,
                                     values));
    case FIGURE_SUM:
        return sum_value(&totals->sum, values, type, count);
    case FIGURE_DOT:
        return sum_value(&totals->products, values, type, count);
    case FIGURE_MEAN:
        return real(round_sum(&totals->sum, values, count, count));
    case FIGURE_NORM:
        return real(round_norm(totals, values, count));
    default:
        return real(
            round_variance(totals, values, count, reduction->terms.ddof, figure == FIGURE_STD));
    }
}
