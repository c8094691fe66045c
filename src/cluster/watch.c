#include "src/cluster/watch.h"

#include "src/core/timing.h"

static const double ROUND_SECONDS = 0.05;

struct watch watch_begin(const struct team *team)
{
    return (struct watch){.team = team, .round = MPI_REQUEST_NULL, .last_round = timing_now()};
}

/* A rank with news joins the next round at once, so the last to finish delays nobody. */
bool watch_poll(struct watch *watch, struct tally mine)
{
    double now = timing_now();
    if (watch->round == MPI_REQUEST_NULL) {
        if (!mine.finished && !mine.failed && now - watch->last_round < ROUND_SECONDS)
            return false;
        watch->sent = mine;
        watch->last_round = now;
        MPI_Iallreduce(&watch->sent, &watch->received, sizeof mine / sizeof(int64_t), MPI_INT64_T,
                       MPI_SUM, watch->team->all, &watch->round);
    }
    int complete;
    MPI_Test(&watch->round, &complete, MPI_STATUS_IGNORE);
    if (complete)
        watch->known = watch->received;
    return watch->known.finished == watch->team->ranks;
}
