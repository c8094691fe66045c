/* Carries packets of output from the workers of every rank to rank 0, which stores them. Workers
 * hand their packets to the main thread, since only that one calls MPI. */
#pragma once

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
    void *sending; /* see message_send */
    struct buffer received;
};

/* Close it after a failure too. */
bool gather_open(struct gather *gather, const struct team *team, const struct placed_result *placed,
                 size_t packet_bytes, struct error *error);
void gather_close(struct gather *gather);

/* For a worker. Returns once rank 0 has the packet. */
bool gather_send(struct gather *gather, const void *packet, size_t bytes, struct error *error);

/* For the main thread, which with several ranks must call it until every rank has finished, after a
 * failure too: with `discard`, rank 0 only drains. */
bool gather_poll(struct gather *gather, bool discard, struct error *error);
