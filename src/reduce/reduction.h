/* The figures that a reduction gives, and their values from exact totals. */
#ifndef CUDIST_REDUCTION_H
#define CUDIST_REDUCTION_H

#include "kernels/common/cells.h"
#include "src/core/text.h"

/* In the order in which they are printed. The code also relies on the counts coming first, and then
 * the extremes. */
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
    FIGURE_KINDS,
};

extern const char *const figure_names[FIGURE_KINDS];

typedef unsigned figure_set;

#define FIGURE(name) (1u << FIGURE_##name)
#define STATS_FIGURES (FIGURE(VAR) - 1)

enum { MAX_FIGURES = FIGURE_VAR };

/* What the user asks for. */
struct reduction_terms {
    figure_set figures;
    uint64_t ddof, min_count;
};

struct reduction {
    struct reduction_terms terms;
    struct encoding values; /* of what is summed: the input, the mapped values or the products */
    uint64_t steps;         /* the elements per cell */
    unsigned keeps;
    plane_set planes;

    int figures;
    enum figure figure[MAX_FIGURES];
    struct encoding result[MAX_FIGURES]; /* the caller may add a marker for absent values */
};

/* For a task whose inputs and element-wise operation are set. */
struct reduction reduction_for(const struct reduction_terms *terms, const struct task *task,
                               uint64_t steps);

/* Figure `index` is absent from a cell with fewer values than this. */
uint64_t reduction_least_count(const struct reduction *reduction, int index);

/* True if the figure comes from the highest key, and false if from the lowest. */
bool reduction_takes_highest(const struct reduction *reduction, enum figure figure);

/* A figure's value: an element of its result's type, unless it is absent, or an integer that is too
 * large for that type. */
struct value {
    enum { VALUE_ABSENT, VALUE_ELEMENT, VALUE_LARGE } kind;
    uint64_t bits;
    struct phrase digits; /* of a large one */
};

/* `totals` are those of one cell, or of a whole array. */
struct value reduction_value(const struct reduction *reduction, int index,
                             const struct totals *totals);

#endif
