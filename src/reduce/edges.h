/* The edges of a histogram's bins. */
#pragma once

#include "kernels/common/counting.h"
#include "src/core/error.h"

#include <stdint.h>

enum { MAX_BINS = 1000000, DEFAULT_BINS = 10 };

/* Those of NumPy's `histogram`, which widens a range of one value by a half each way. The caller
 * frees `*edges`, after a failure too. */
bool edges_between(double lowest, double highest, uint64_t bins, double **edges,
                   struct error *error);

/* One for the NaNs, one for the values below the edges, one for each bin, and one for those above.
 */
static inline uint64_t histogram_counters(uint64_t bins)
{
    return FIRST_TABLE + bins + 2;
}

/* Zeros unless the edges can be computed from these. */
struct even_bins edges_as_even(const double *edges, uint64_t bins);

/* Fails with a usage error unless each is above the one before. */
bool edges_rise(const double *edges, uint64_t bins, struct error *error);
