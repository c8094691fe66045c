/* The ranks that work together on a command. Only the main thread calls MPI, and a team of one rank
 * never does. Every function that takes a team is collective over it, unless it says otherwise. */
#pragma once

#include "src/core/error.h"
#include "src/core/text.h"

#include <stddef.h>
#include <stdint.h>

struct team {
    int all, node; /* communicators, as MPI_Comm_c2f gives them */
    int rank, ranks;
    int local_rank, local_ranks; /* within the node */
    int node_index, nodes;
};

/* This process by itself, which needs no MPI and no release. */
static inline struct team team_alone(void)
{
    return (struct team){.ranks = 1, .local_ranks = 1, .nodes = 1};
}

/* The ranks on this node, as a team that lasts as long as the whole one. Not collective. */
static inline struct team team_of_node(const struct team *team)
{
    return (struct team){team->node,
                         team->node,
                         team->local_rank,
                         team->local_ranks,
                         team->local_rank,
                         team->local_ranks,
                         0,
                         1};
}

/* Start and end MPI. */
void team_start(struct team *world);
void team_finish(struct team *world);

/* For a caller's communicator, as MPI_Comm_c2f gives it. The first forms a team on a copy of it.
 * The second is not collective, needs no release, and gives a team that knows nothing of nodes. */
bool team_join(struct team *team, int communicator, struct error *error);
bool team_borrow(struct team *team, int communicator, struct error *error);

/* Forms a team of the ranks that are members, in `order`. Returns `member`. */
bool team_select(const struct team *team, bool member, int order, struct team *selected);
void team_release(struct team *team);

/* True if `ok` on every rank. Otherwise every rank's `error` becomes that of the lowest rank that
 * failed. Call it after anything that can fail on one rank alone, before the next collective. */
bool team_vote(const struct team *team, bool ok, struct error *error);

static inline bool team_agree(const struct team *team, bool ok, struct error *error)
{
    return team_vote(team, ok, error) && ok;
}

void team_barrier(const struct team *team);

/* Gives every rank the bytes of rank 0. */
void team_broadcast(const struct team *team, void *data, size_t bytes);

/* A barrier at which ranks sleep, so that they leave their cores to those still working. */
void team_rest(const struct team *team);

/* The lowest rank whose bytes differ from rank 0's, or 0 if none does. */
int team_first_different(const struct team *team, const void *data, size_t bytes);

uint64_t team_min(const struct team *team, uint64_t value);
uint64_t team_max(const struct team *team, uint64_t value);

/* Every rank's `bytes`, in order, on every rank. The caller frees them. */
void *team_gather(const struct team *team, const void *mine, size_t bytes);

/* `mine` has `bytes` for each rank. Gives those that each has for this one. The caller frees them.
 */
void *team_exchange(const struct team *team, const void *mine, size_t bytes);

/* As team_gather, for bytes whose number differs between ranks, which `*bytes` then gives for all.
 * They must come to less than 2 GiB; otherwise the result is null. */
void *team_concatenate(const struct team *team, const void *mine, size_t *bytes);

/* Gives every rank the texts of all ranks' lists, in order. */
void team_concatenate_texts(const struct team *team, struct text_list *list);

/* The part [*first, *first + result) of `count` things that falls to this rank. Not collective. */
uint64_t team_share(const struct team *team, uint64_t count, uint64_t *first);
