#include "src/cluster/heartbeat.h"

#include "src/cluster/requests.h"
#include "src/core/timing.h"

static const double ROUND_SECONDS = 0.05;

struct heartbeat heartbeat_begin(const struct team *team)
{
    return (struct heartbeat){.team = team, .last_round = timing_now()};
}

/* A rank with news joins the next round at once, so the last to finish delays nobody. */
bool heartbeat_poll(struct heartbeat *heartbeat, struct tally mine)
{
    double now = timing_now();
    if (heartbeat->team->ranks == 1) {
        heartbeat->known = mine;
        return mine.finished;
    }
    if (!heartbeat->round) {
        if (!mine.finished && !mine.failed && now - heartbeat->last_round < ROUND_SECONDS)
            return false;
        heartbeat->sent = mine;
        heartbeat->last_round = now;
        MPI_Iallreduce(&heartbeat->sent, &heartbeat->received, sizeof mine / sizeof(int64_t),
                       MPI_INT64_T, MPI_SUM, MPI_Comm_f2c(heartbeat->team->all),
                       request_begin(&heartbeat->round));
    }
    if (request_has_ended(&heartbeat->round))
        heartbeat->known = heartbeat->received;
    return heartbeat->known.finished == heartbeat->team->ranks;
}
