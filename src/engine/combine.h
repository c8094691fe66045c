/* Combining the ranks' results on rank 0 with MPI_Reduce. It runs on the host, so no CUDA-aware
 * MPI is needed. Everything here is collective. */
#ifndef CUDIST_COMBINE_H
#define CUDIST_COMBINE_H

#include "src/engine/job.h"

/* In place, and in pieces, since MPI's counts are int and its buffers are outside the budget. */
void combine_words(const struct team *team, int64_t *words, uint64_t count, MPI_Op op);

/* Keys are unsigned, which Open MPI 4.1.2 to 4.1.4 compare wrongly. These go through MPI_MAX with
 * the top bit flipped; so must keys that are passed to combine_words. */
void combine_totals(const struct team *team, struct totals *totals);

struct range combine_range(const struct team *team, double mine);

#endif
