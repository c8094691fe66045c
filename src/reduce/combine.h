/* Combining the ranks' results on rank 0 with MPI_Reduce. It runs on the host, so no CUDA-aware
 * MPI is needed. Everything here is collective, works in place, and sends in pieces, since MPI's
 * counts are int and its buffers are outside the budget. */
#ifndef CUDIST_COMBINE_H
#define CUDIST_COMBINE_H

#include "kernels/common/cells.h"
#include "src/cluster/team.h"

void combine_words(const struct team *team, int64_t *words, uint64_t count, MPI_Op op);
/* Empties their positions. */
void combine_totals(const struct team *team, struct totals *totals, size_t count);
void combine_cells(const struct team *team, const struct cells *cells, size_t count);

/* These two leave the result on every rank. */
void combine_positions(const struct team *team, struct position positions[POSITION_COUNT]);
void combine_counts(const struct team *team, uint64_t *words, uint64_t count);

struct range {
    double min, mean, max;
};

struct range combine_range(const struct team *team, double mine);

#endif
