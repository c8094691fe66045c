/* From exact sums to results. Everything here is computed exactly and rounded once, to the
 * nearest float64. The sums are of stored elements: packing is applied here. */
#ifndef CUDIST_ROUNDING_H
#define CUDIST_ROUNDING_H

#include "kernels/common/task.h"
#include "src/core/text.h"

/* The sum of `count` values, divided by `divisor`. */
double round_sum(const struct exact *sum, const struct encoding *encoding, uint64_t count,
                 uint64_t divisor);

/* The squared deviations from the mean, divided by count - ddof, which is above 0. With `root`, the
 * square root of that. */
double round_variance(const struct totals *totals, const struct encoding *encoding, uint64_t count,
                      uint64_t ddof, bool root);

double round_norm(const struct totals *totals, const struct encoding *encoding, uint64_t count);

/* The value of an element_key, as an element of dtype_of_values(). */
uint64_t round_extreme(uint64_t key, const struct encoding *encoding);

/* A sum of integers, in decimal. */
struct phrase exact_decimal(const struct exact *sum);

/* The same as an element of an integer type, or false if that does not hold it. */
bool exact_element(const struct exact *sum, enum dtype type, uint64_t *bits);

#endif
