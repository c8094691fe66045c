/* From exact sums to results. Everything here is computed exactly and rounded once, to the
 * nearest float64. The sums are of stored elements: packing is applied here. */
#ifndef CUDIST_ROUNDING_H
#define CUDIST_ROUNDING_H

#include "kernels/common/partial.h"
#include "src/core/text.h"

/* The sum of `count` values, divided by `divisor`. */
double round_sum(struct exact_view sum, const struct encoding *encoding, uint64_t count,
                 uint64_t divisor);

/* The same from an exact partial. */
double round_partial(const struct partial *sum, const struct encoding *encoding, uint64_t divisor);

struct moments {
    double variance, std, norm;
};

/* Without values only the norm has a meaning. */
struct moments round_moments(struct totals *totals, const struct encoding *encoding,
                             uint64_t count);

/* The value of an element_key, as an element of dtype_of_values(). */
uint64_t round_extreme(uint64_t key, const struct encoding *encoding);

/* A sum of integers, in decimal. */
struct phrase exact_decimal(struct exact_view sum);

/* A sum of up to 2^60 integer elements. */
int128 exact_integer(struct exact_view sum);

#endif
