/* MPI_Reduce, on the host, so that no CUDA-aware MPI is needed. Everything here is collective and
 * works in place. Long arrays go in pieces, since MPI's counts are int and its buffers are outside
 * the budget. */
#pragma once

#include "src/cluster/team.h"

/* The most that one message holds. */
enum { MESSAGE_WORDS = 1 << 18 };

enum reducing { BY_SUM, BY_MAXIMUM, BY_OR, BY_XOR };

/* These three leave the result on rank 0. */
void team_reduce(const struct team *team, int64_t *words, uint64_t count, enum reducing by);

/* For parcels of so many words each, which together fit in one message. `merge` must commute. */
void team_merge(const struct team *team, uint64_t *parcels, size_t count, size_t words,
                void (*merge)(uint64_t *from, uint64_t *into));

struct range {
    double min, mean, max;
};

struct range team_range(const struct team *team, double mine);

/* Leaves the sums on every rank. */
void team_sum(const struct team *team, uint64_t *words, uint64_t count);
