/* Some neighbouring cells on their way to being finished. The host takes many at a time, so that
 * its loops are vectorised, and a device's thread takes one. */
#pragma once

#include "kernels/common/cells.h"

#ifdef __CUDACC__
enum { STRIP = 1 };
#else
enum { STRIP = 256 };
#endif

/* It has zeros in place of the planes that the job lacks. */
struct strip {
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

struct strip_zeros {
    double real[STRIP];
    uint64_t word[STRIP];
};

PORTABLE void find_planes(int levels, void *const *plane, size_t first,
                          const struct strip_zeros *zeros, const double **found)
{
    for (int k = 0; k <= levels; k++)
        found[k] = plane[k] ? (const double *)plane[k] + first : zeros->real;
}

PORTABLE const uint64_t *find_words(const void *plane, size_t first,
                                    const struct strip_zeros *zeros)
{
    return plane ? (const uint64_t *)plane + first : zeros->word;
}

/* Each cell has had so many `steps`, unless it counts its own. */
PORTABLE void strip_open(struct strip *strip, const struct cells *all, size_t first, size_t cells,
                         uint64_t steps, const struct strip_zeros *zeros)
{
    void *const *plane = all->plane;
    strip->cells = cells;
    find_planes(SUM_LEVELS, plane + PLANE_SUM, first, zeros, strip->sum);
    find_planes(PRODUCT_LEVELS, plane + PLANE_PRODUCTS, first, zeros, strip->products);
    find_planes(PRODUCT_LEVELS, plane + PLANE_SQUARES, first, zeros, strip->squares);
    find_planes(SUM_LEVELS, plane + PLANE_SECOND_SUM, first, zeros, strip->second_sum);
    find_planes(PRODUCT_LEVELS, plane + PLANE_SECOND_SQUARES, first, zeros, strip->second_squares);
    strip->lowest = find_words(plane[PLANE_LOWEST], first, zeros);
    strip->highest = find_words(plane[PLANE_HIGHEST], first, zeros);
    strip->missing = find_words(plane[PLANE_MISSING], first, zeros);
    strip->nans = find_words(plane[PLANE_NANS], first, zeros);
    strip->at = find_words(plane[PLANE_AT], first, zeros);
    const uint64_t *own = (const uint64_t *)plane[PLANE_STEPS];
    for (size_t i = 0; i < cells; i++)
        strip->steps[i] = own ? own[first + i] : steps;
    const bool counts_vary = own || plane[PLANE_MISSING];
    for (size_t i = 0; i < cells && !counts_vary; i++)
        strip->count[i] = (double)steps;
    for (size_t i = 0; i < cells && counts_vary; i++)
        strip->count[i] = (double)(int64_t)(strip->steps[i] - strip->missing[i]);
}
