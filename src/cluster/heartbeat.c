#include "src/cluster/heartbeat.h"

#include "src/core/timing.h"

static const double ROUND_SECONDS = 0.05;

struct heartbeat heartbeat_begin(const struct team *team)
{
    return (struct heartbeat){.team = team, .round = MPI_REQUEST_NULL, .last_round = timing_now()};
}

/* A rank with news joins the next round at once, so the last to finish delays nobody. */
bool heartbeat_poll(struct heartbeat *heartbeat, struct tally mine)
{
    double now = timing_now();
    if (heartbeat->round == MPI_REQUEST_NULL) {
        if (!mine.finished && !mine.failed && now - heartbeat->last_round < ROUND_SECONDS)
            return false;
        heartbeat->sent = mine;
        heartbeat->last_round = now;
        MPI_Iallreduce(&heartbeat->sent, &heartbeat->received, sizeof mine / sizeof(int64_t),
                       MPI_INT64_T, MPI_SUM, heartbeat->team->all, &heartbeat->round);
    }
    int complete;
    MPI_Test(&heartbeat->round, &complete, MPI_STATUS_IGNORE);
    if (complete)
        heartbeat->known = heartbeat->received;
    return heartbeat->known.finished == heartbeat->team->ranks;
}
