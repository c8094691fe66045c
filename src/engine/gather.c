#include "src/engine/gather.h"

enum { PACKET_TAG = 1 };

bool gather_open(struct gather *gather, const struct team *team, const struct output *output,
                 size_t packet_bytes, struct error *error)
{
    *gather = (struct gather){
        .team = team,
        .output = output,
        .in_use = output->name.file && team->ranks > 1,
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .sent = PTHREAD_COND_INITIALIZER,
        .request = MPI_REQUEST_NULL,
    };
    return buffer_open(&gather->received, gather->in_use && team->rank == 0 ? packet_bytes : 0,
                       error);
}

void gather_close(struct gather *gather)
{
    buffer_close(&gather->received);
}

bool gather_send(struct gather *gather, const void *packet, size_t bytes, struct error *error)
{
    if (gather->team->rank == 0)
        return output_store(gather->output, packet, bytes, error);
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

/* A synchronous send, so that no rank counts as finished while a packet of its is unclaimed. */
static void poll_sender(struct gather *gather)
{
    int complete = 0;
    pthread_mutex_lock(&gather->lock);
    if (gather->packet) {
        if (gather->request == MPI_REQUEST_NULL)
            MPI_Issend(gather->packet, (int)gather->bytes, MPI_BYTE, 0, PACKET_TAG,
                       gather->team->all, &gather->request);
        MPI_Test(&gather->request, &complete, MPI_STATUS_IGNORE);
    }
    if (complete) {
        gather->packet = NULL;
        pthread_cond_signal(&gather->sent);
    }
    pthread_mutex_unlock(&gather->lock);
}

/* Takes at most a packet per rank, so that the main thread gets on with its other duties. */
static bool poll_receiver(struct gather *gather, bool discard, struct error *error)
{
    for (int i = 0; i < gather->team->ranks; i++) {
        MPI_Status status;
        int arrived, bytes;
        MPI_Iprobe(MPI_ANY_SOURCE, PACKET_TAG, gather->team->all, &arrived, &status);
        if (!arrived)
            break;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        MPI_Recv(gather->received.data, bytes, MPI_BYTE, status.MPI_SOURCE, PACKET_TAG,
                 gather->team->all, MPI_STATUS_IGNORE);
        if (!discard && !output_store(gather->output, gather->received.data, bytes, error))
            return false;
    }
    return true;
}

bool gather_poll(struct gather *gather, bool discard, struct error *error)
{
    if (gather->in_use && gather->team->rank == 0)
        return poll_receiver(gather, discard, error);
    if (gather->in_use)
        poll_sender(gather);
    return true;
}
