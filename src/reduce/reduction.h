/* The figures that a reduction gives, and their values from exact totals. */
#pragma once

#include "kernels/common/cells.h"
#include "kernels/common/sparse_map.h"
#include "src/reduce/quantiles.h"

#include <sys/param.h>

/* In the order in which they are printed. */
enum figure {
    FIGURE_COUNT,
    FIGURE_MISSING,
    FIGURE_NAN_COUNT,
    FIGURE_MIN,
    FIGURE_MAX,
    FIGURE_SUM,
    FIGURE_MEAN,
    FIGURE_VARIANCE,
    FIGURE_STD,
    FIGURE_NORM,
    FIGURE_VAR, /* the variance under the name of its own command */
    FIGURE_DOT,
    /* These come of the moments of pairs. */
    FIGURE_SLOPE,
    FIGURE_INTERCEPT,
    FIGURE_STDERR,
    FIGURE_COV,
    FIGURE_CORR,
    /* These come of something other than sums and extremes. */
    FIGURE_ARGMIN,
    FIGURE_ARGMAX,
    FIGURE_QUANTILE,
    FIGURE_MEDIAN,
    FIGURE_HISTOGRAM,
    FIGURE_COMPARISON,
    FIGURE_KINDS,
};

extern const char *const figure_names[FIGURE_KINDS];

typedef unsigned figure_set;

#define FIGURE(name) (1u << FIGURE_##name)
#define COUNT_FIGURES (FIGURE(COUNT) | FIGURE(MISSING) | FIGURE(NAN_COUNT))
#define EXTREME_FIGURES (FIGURE(MIN) | FIGURE(MAX))
#define PRODUCT_FIGURES (FIGURE(VARIANCE) | FIGURE(STD) | FIGURE(NORM) | FIGURE(VAR) | FIGURE(DOT))
#define SUMMED_FIGURES (FIGURE(SUM) | FIGURE(MEAN) | PRODUCT_FIGURES)
#define STATS_FIGURES                                                                              \
    ((COUNT_FIGURES | EXTREME_FIGURES | SUMMED_FIGURES) & ~(FIGURE(VAR) | FIGURE(DOT)))
#define TREND_FIGURES (FIGURE(SLOPE) | FIGURE(INTERCEPT) | FIGURE(STDERR))
#define PAIR_FIGURES (TREND_FIGURES | FIGURE(COV) | FIGURE(CORR))
#define INDEX_FIGURES (FIGURE(ARGMIN) | FIGURE(ARGMAX))
#define SELECTED_FIGURES (FIGURE(QUANTILE) | FIGURE(MEDIAN))

enum { MAX_FIGURES = 10 }; /* those of stats */

static inline bool figure_in(figure_set set, enum figure figure)
{
    return set >> figure & 1;
}

struct reduction_terms {
    /* What the user asks for. */
    figure_set figures;
    uint64_t ddof, min_count;
    bool has_min_count; /* without it, a sum needs one value, unless the array is empty */
    bool weighted;      /* by the task's second input */
    bool is_converted;  /* figures are rounded to this type: */
    enum dtype converted_type;
    bool has_positions; /* it is of a whole array, and so can tell where its extremes lie */
    struct quantiles quantiles;
    uint64_t bins; /* of a histogram, or 0 */
    const double *edges;
    enum map_kind map;
    struct fraction
        min_valid; /* with links: the least share of their weight that must have values */

    /* What the values are. */
    enum dtype type; /* which may be narrower than the task's */
    bool is_truth;
    bool has_halves;                  /* see KEEP_HALVES */
    struct encoding packing;          /* of weighted values, which the task takes as stored */
    uint64_t least_steps, most_steps; /* the elements per cell, or bounds on them */
    struct slope_unit slope_unit;     /* a trend's slope is per so much of the second input */
    double whole_bound;   /* if that is whole numbers, none is larger in magnitude; otherwise 0 */
    uint64_t index_limit; /* every index of an extreme is below it */
};

struct reduction {
    struct reduction_terms terms;
    struct encoding values; /* of what is summed: the input, or the products */
    unsigned keeps;
    plane_set planes;

    int figures;
    enum figure figure[MAX_FIGURES];     /* a weighted sum is a dot product here */
    struct encoding result[MAX_FIGURES]; /* the caller may add a marker for absent values */
};

/* For a task whose inputs are set. */
struct reduction reduction_for(const struct reduction_terms *terms, const struct task *task);

const char *reduction_name(const struct reduction *reduction, int index);

bool figure_is_count_or_index(enum figure figure);

/* True if it is a quantity of the same kind as the values are, as their mean is. */
bool figure_is_among_values(enum figure figure);

/* The type that a figure has unless it is converted. */
enum dtype reduction_usual_type(const struct reduction *reduction, int index);

/* True if the kernels for whole arrays cannot keep what it needs. */
bool reduction_needs_cells(const struct reduction *reduction);

/* True if a map scatters the elements, so that the steps of a cell are known only afterwards. */
static inline bool reduction_scatters(const struct reduction *reduction)
{
    return reduction->terms.map != MAP_NONE && reduction->terms.map != MAP_LINKS;
}

/* True if it divides by the sum of its weights, and so is absent where that is 0. */
bool reduction_divides_by_weights(const struct reduction *reduction);

/* Figure `index` is absent from a cell with fewer values than this. */
uint64_t reduction_least_count(const struct reduction *reduction, int index);
bool reduction_may_be_absent(const struct reduction *reduction, int index);

/* True if the figure comes from the highest key, and false if from the lowest. */
bool reduction_takes_highest(const struct reduction *reduction, enum figure figure);

/* A figure, in its result's type. `totals` are those of one cell, or of a whole array, of so many
 * steps. */
struct rounded reduction_value(const struct reduction *reduction, int index,
                               const struct totals *totals, uint64_t steps);
