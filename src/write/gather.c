#include "src/write/gather.h"

#include "src/cluster/messages.h"

bool gather_open(struct gather *gather, const struct team *team, const struct placed_result *placed,
                 size_t packet_bytes, struct error *error)
{
    *gather = (struct gather){
        .team = team,
        .placed = placed,
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .sent = PTHREAD_COND_INITIALIZER,

    };
    return buffer_open(&gather->received, team->ranks > 1 && team->rank == 0 ? packet_bytes : 0,
                       error);
}

void gather_close(struct gather *gather)
{
    buffer_close(&gather->received);
}

bool gather_send(struct gather *gather, const void *packet, size_t bytes, struct error *error)
{
    if (gather->team->rank == 0)
        return placed_store(gather->placed, packet, bytes, error);
    pthread_mutex_lock(&gather->turn);
    pthread_mutex_lock(&gather->lock);
    gather->packet = packet;
    gather->bytes = bytes;
    while (gather->packet)
        pthread_cond_wait(&gather->sent, &gather->lock);
    pthread_mutex_unlock(&gather->lock);
    pthread_mutex_unlock(&gather->turn);
    return true;
}

static void poll_sender(struct gather *gather)
{
    pthread_mutex_lock(&gather->lock);
    if (gather->packet &&
        message_send(gather->team, gather->packet, gather->bytes, &gather->sending)) {
        gather->packet = NULL;
        pthread_cond_signal(&gather->sent);
    }
    pthread_mutex_unlock(&gather->lock);
}

/* Takes at most a packet per rank, so that the main thread gets on with its other duties. */
static bool poll_receiver(struct gather *gather, bool discard, struct error *error)
{
    size_t bytes;
    for (int i = 0;
         i < gather->team->ranks && message_receive(gather->team, &gather->received, &bytes); i++)
        if (!discard && !placed_store(gather->placed, gather->received.data, bytes, error))
            return false;
    return true;
}

bool gather_poll(struct gather *gather, bool discard, struct error *error)
{
    if (gather->team->rank == 0)
        return poll_receiver(gather, discard, error);
    poll_sender(gather);
    return true;
}
