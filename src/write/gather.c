#include "src/write/gather.h"

#include "src/cluster/messages.h"

bool gather_open(struct gather *gather, const struct team *team, const struct placed_result *placed,
                 struct error *error)
{
    *gather = (struct gather){
        .team = team,
        .placed = placed,
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .sent = PTHREAD_COND_INITIALIZER,

    };
    return buffer_open(&gather->received, team->ranks > 1 && team->rank == 0 ? MAX_PACKET_BYTES : 0,
                       error);
}

void gather_close(struct gather *gather)
{
    buffer_close(&gather->received);
}

bool gather_send(struct gather *gather, const void *packet, size_t bytes, uint64_t *answer,
                 struct error *error)
{
    if (gather->team->rank == 0)
        return placed_take(gather->placed, packet, bytes, 0, answer, error);
    pthread_mutex_lock(&gather->turn);
    pthread_mutex_lock(&gather->lock);
    gather->packet = packet;
    gather->bytes = bytes;
    while (gather->packet)
        pthread_cond_wait(&gather->sent, &gather->lock);
    *answer = gather->question.answer;
    pthread_mutex_unlock(&gather->lock);
    pthread_mutex_unlock(&gather->turn);
    return true;
}

static void poll_sender(struct gather *gather)
{
    pthread_mutex_lock(&gather->lock);
    if (gather->packet &&
        message_ask(gather->team, gather->packet, gather->bytes, &gather->question)) {
        gather->packet = NULL;
        pthread_cond_signal(&gather->sent);
    }
    pthread_mutex_unlock(&gather->lock);
}

/* Takes at most a packet per rank, so that the main thread gets on with its other duties. */
static bool poll_receiver(struct gather *gather, bool discard, struct error *error)
{
    size_t bytes;
    bool ok = true;
    for (int i = 0, rank; ok && i < gather->team->ranks &&
                          message_receive(gather->team, &gather->received, &bytes, &rank);
         i++) {
        uint64_t answer = NO_OFFSET;
        ok = discard ||
             placed_take(gather->placed, gather->received.data, bytes, rank, &answer, error);
        message_answer(gather->team, rank, ok ? answer : NO_OFFSET);
    }
    return ok;
}

bool gather_poll(struct gather *gather, bool discard, struct error *error)
{
    if (gather->team->rank == 0)
        return poll_receiver(gather, discard, error);
    poll_sender(gather);
    return true;
}
