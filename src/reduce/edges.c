#include "src/reduce/edges.h"

#include "kernels/common/counting.h"
#include "src/core/memory.h"
#include "src/core/real.h"

#include <inttypes.h>
#include <math.h>

bool edges_between(double lowest, double highest, uint64_t bins, double **edges,
                   struct error *error)
{
    const double first = lowest == highest ? lowest - 0.5 : lowest,
                 last = lowest == highest ? highest + 0.5 : highest;
    const struct even_bins even = even_bins_over(first, last, bins);
    *edges = allocate(bins + 1, sizeof **edges);
    for (uint64_t i = 0; i < bins; i++)
        (*edges)[i] = even_edge(&even, (double)i);
    (*edges)[bins] = last;
    return (isfinite(even.width) && edges_rise(*edges, bins, error)) ||
           FAIL(error,
                "float64 cannot cut the range from %s to %s into %" PRIu64
                " bins; give another --range, or --edges",
                text_real(lowest).text, text_real(highest).text, bins);
}

bool edges_rise(const double *edges, uint64_t bins, struct error *error)
{
    for (uint64_t i = 0; i < bins; i++)
        if (!(edges[i] < edges[i + 1]))
            return FAIL_USAGE(error, "they must rise, but %s follows %s",
                              text_real(edges[i + 1]).text, text_real(edges[i]).text);
    return true;
}

/* Bins count as even if even_edge gives their edges, and bins_above_first of each is within 0.25 of
 * its number. Then no other edge can lie between a value and the nearest by that measure. */
struct even_bins edges_as_even(const double *edges, uint64_t bins)
{
    const struct even_bins even = even_bins_over(*edges, edges[bins], bins);
    for (uint64_t i = 0; i <= bins; i++)
        if ((i < bins && edges[i] != even_edge(&even, (double)i)) ||
            !(fabs(bins_above_first(&even, edges[i]) - (double)i) < 0.25))
            return (struct even_bins){0};
    return even;
}
