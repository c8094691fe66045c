#include "src/engine/funnel.h"

enum { PACKET_TAG = 1 };

bool funnel_open(struct funnel *funnel, const struct team *team, const struct output *output,
                 size_t packet_bytes, struct error *error)
{
    *funnel = (struct funnel){
        .team = team,
        .output = output,
        .in_use = output->name.file && team->ranks > 1,
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .sent = PTHREAD_COND_INITIALIZER,
        .request = MPI_REQUEST_NULL,
    };
    return buffer_open(&funnel->received, funnel->in_use && team->rank == 0 ? packet_bytes : 0,
                       error);
}

void funnel_close(struct funnel *funnel)
{
    buffer_close(&funnel->received);
}

bool funnel_send(struct funnel *funnel, const void *packet, size_t bytes, struct error *error)
{
    if (funnel->team->rank == 0)
        return output_store(funnel->output, packet, bytes, error);
    pthread_mutex_lock(&funnel->turn);
    pthread_mutex_lock(&funnel->lock);
    funnel->packet = packet;
    funnel->bytes = bytes;
    while (funnel->packet)
        pthread_cond_wait(&funnel->sent, &funnel->lock);
    pthread_mutex_unlock(&funnel->lock);
    pthread_mutex_unlock(&funnel->turn);
    return true;
}

/* A synchronous send, so that no rank counts as finished while a packet of its is unclaimed. */
static void poll_sender(struct funnel *funnel)
{
    int complete = 0;
    pthread_mutex_lock(&funnel->lock);
    if (funnel->packet) {
        if (funnel->request == MPI_REQUEST_NULL)
            MPI_Issend(funnel->packet, (int)funnel->bytes, MPI_BYTE, 0, PACKET_TAG,
                       funnel->team->all, &funnel->request);
        MPI_Test(&funnel->request, &complete, MPI_STATUS_IGNORE);
    }
    if (complete) {
        funnel->packet = NULL;
        pthread_cond_signal(&funnel->sent);
    }
    pthread_mutex_unlock(&funnel->lock);
}

/* Takes at most a packet per rank, so that the main thread gets on with its other duties. */
static bool poll_receiver(struct funnel *funnel, bool discard, struct error *error)
{
    for (int i = 0; i < funnel->team->ranks; i++) {
        MPI_Status status;
        int arrived, bytes;
        MPI_Iprobe(MPI_ANY_SOURCE, PACKET_TAG, funnel->team->all, &arrived, &status);
        if (!arrived)
            break;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        MPI_Recv(funnel->received.data, bytes, MPI_BYTE, status.MPI_SOURCE, PACKET_TAG,
                 funnel->team->all, MPI_STATUS_IGNORE);
        if (!discard && !output_store(funnel->output, funnel->received.data, bytes, error))
            return false;
    }
    return true;
}

bool funnel_poll(struct funnel *funnel, bool discard, struct error *error)
{
    if (funnel->in_use && funnel->team->rank == 0)
        return poll_receiver(funnel, discard, error);
    if (funnel->in_use)
        poll_sender(funnel);
    return true;
}
