/* While its threads work, a rank's main thread keeps in touch with the others through a series of
 * non-blocking reductions. So one rank's failure stops them all soon, and rank 0 knows the
 * progress of the whole job. */
#pragma once

#include "src/cluster/team.h"

/* Summed over the ranks. */
struct tally {
    int64_t failed, finished, bytes;
};

struct heartbeat {
    const struct team *team;
    void *round; /* MPI's request, while one is open */
    double last_round;
    struct tally sent, received;
    struct tally known; /* the result of the last complete round */
};

/* Not collective. */
struct heartbeat heartbeat_begin(const struct team *team);

/* Never blocks. Each rank calls it often, and from the time it has finished, until it returns
 * true: then every rank has finished, and no round is left open. */
bool heartbeat_poll(struct heartbeat *heartbeat, struct tally mine);
