/* From exact sums to results. Everything here is computed exactly and rounded once, to the nearest
 * element of `type`, with ties to even. The sums are of stored elements: packing is applied here.
 */
#pragma once

#include "kernels/common/task.h"
#include "src/core/parse.h"
#include "src/core/text.h"

/* An element, unless there is none, or it is beyond the type. Only float64 takes such a value, as
 * an infinity. */
struct rounded {
    enum { ROUNDED_ABSENT, ROUNDED_ELEMENT, ROUNDED_LARGE } kind;
    uint64_t bits;
    struct phrase digits; /* of a large one */
};

/* The sum of `count` values, divided by `divisor`. */
struct rounded round_sum(enum dtype type, const struct exact *sum, const struct encoding *encoding,
                         uint64_t count, uint64_t divisor);

/* The squared deviations from the mean, divided by count - ddof, which is above 0. With `root`, the
 * square root of that. */
struct rounded round_variance(enum dtype type, const struct totals *totals,
                              const struct encoding *encoding, uint64_t count, uint64_t ddof,
                              bool root);

struct rounded round_norm(enum dtype type, const struct totals *totals,
                          const struct encoding *encoding, uint64_t count);

/* For totals whose sum is that of the weights. */
struct rounded round_weighted_sum(enum dtype type, const struct totals *totals,
                                  const struct encoding *encoding);

/* Absent where the weights sum to 0, and for a variance to no more than `ddof`. That takes both of
 * the totals that a task with weighted squares has. */
struct rounded round_weighted_mean(enum dtype type, const struct totals *totals,
                                   const struct encoding *encoding);
struct rounded round_weighted_variance(enum dtype type, const struct totals totals[2],
                                       const struct encoding *encoding, uint64_t ddof, bool root);

/* For the moments of `count` pairs. The line gives the first of a pair from the second by least
 * squares, and is absent if all seconds are equal. Its slope and the standard error of that are per
 * `unit`; the error needs three pairs. Pearson's coefficient is absent if either side is constant.
 */
enum line_figure { LINE_SLOPE, LINE_INTERCEPT, LINE_STDERR };

/* A quotient, since a year is no whole number of days. */
struct slope_unit {
    double above, below;
};

struct rounded round_line(enum dtype type, const struct totals totals[MAX_TOTALS], uint64_t count,
                          enum line_figure figure, struct slope_unit unit);
struct rounded round_covariance(enum dtype type, const struct totals totals[MAX_TOTALS],
                                uint64_t count, uint64_t ddof);
struct rounded round_correlation(enum dtype type, const struct totals totals[MAX_TOTALS],
                                 uint64_t count);

/* Of a comparison's `count` pairs: the mean of a - b, the root of that of its square, and Pearson's
 * coefficient. They are absent without pairs, and the last also if either side is constant. */
struct pair_figures {
    struct rounded bias, rmse, correlation;
};

struct pair_figures round_pairs(const struct totals totals[MAX_TOTALS], uint64_t count);

/* True if `part` is under that share of itself and the rest together. */
bool share_is_under(const struct exact *part, const struct exact *rest, struct fraction share);

/* The value of an element_key. */
struct rounded round_key(enum dtype type, uint64_t key, const struct encoding *encoding);

/* The same, quickly, as an element of dtype_of_values(). */
uint64_t round_extreme(uint64_t key, const struct encoding *encoding);
