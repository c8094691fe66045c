/* Carries packets from the workers of every rank to placed_take on rank 0, and its answers back.
 * Workers hand their packets to the main thread, since only that one calls MPI. */
#pragma once

#include "src/cluster/messages.h"
#include "src/cluster/team.h"
#include "src/write/placed.h"

#include <pthread.h>

struct gather {
    const struct team *team;
    const struct placed_result *placed;
    pthread_mutex_t turn, lock;
    pthread_cond_t sent;
    const void *packet; /* waiting or on its way */
    size_t bytes;
    struct question question;
    struct buffer received;
};

/* Close it after a failure too. */
bool gather_open(struct gather *gather, const struct team *team, const struct placed_result *placed,
                 struct error *error);
void gather_close(struct gather *gather);

/* For a worker. It waits for the answer, which is NO_OFFSET if rank 0 has dropped the packet. */
bool gather_send(struct gather *gather, const void *packet, size_t bytes, uint64_t *answer,
                 struct error *error);

/* For the main thread, which with several ranks must call it until every rank has finished, after a
 * failure too: with `discard`, rank 0 only drains. */
bool gather_poll(struct gather *gather, bool discard, struct error *error);
