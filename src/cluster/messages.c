#include "src/cluster/messages.h"

#include "src/cluster/requests.h"

enum { TAG = 1 };

bool message_send(const struct team *team, const void *data, size_t bytes, void **sending)
{
    if (!*sending)
        MPI_Issend(data, (int)bytes, MPI_BYTE, 0, TAG, MPI_Comm_f2c(team->all),
                   request_begin(sending));
    return request_has_ended(sending);
}

bool message_receive(const struct team *team, const struct buffer *buffer, size_t *bytes)
{
    MPI_Status status;
    int has_arrived, count;
    MPI_Iprobe(MPI_ANY_SOURCE, TAG, MPI_Comm_f2c(team->all), &has_arrived, &status);
    if (!has_arrived)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &count);
    MPI_Recv(buffer->data, count, MPI_BYTE, status.MPI_SOURCE, TAG, MPI_Comm_f2c(team->all),
             MPI_STATUS_IGNORE);
    *bytes = count;
    return true;
}
