#include "src/cluster/messages.h"

#include "src/cluster/requests.h"

#include <mpi.h>

enum { QUESTION = 1, ANSWER };

bool message_ask(const struct team *team, const void *data, size_t bytes, struct question *question)
{
    if (!question->receiving) {
        MPI_Irecv(&question->answer, 1, MPI_UINT64_T, 0, ANSWER, MPI_Comm_f2c(team->all),
                  request_begin(&question->receiving));
        MPI_Isend(data, (int)bytes, MPI_BYTE, 0, QUESTION, MPI_Comm_f2c(team->all),
                  request_begin(&question->sending));
    }
    return (!question->sending || request_has_ended(&question->sending)) &&
           request_has_ended(&question->receiving);
}

bool message_receive(const struct team *team, const struct buffer *buffer, size_t *bytes, int *rank)
{
    MPI_Status status;
    int has_arrived, count;
    MPI_Iprobe(MPI_ANY_SOURCE, QUESTION, MPI_Comm_f2c(team->all), &has_arrived, &status);
    if (!has_arrived)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &count);
    MPI_Recv(buffer->data, count, MPI_BYTE, status.MPI_SOURCE, QUESTION, MPI_Comm_f2c(team->all),
             MPI_STATUS_IGNORE);
    *bytes = count;
    *rank = status.MPI_SOURCE;
    return true;
}

/* The asker's receive is open already, so this does not wait. */
void message_answer(const struct team *team, int rank, uint64_t answer)
{
    MPI_Send(&answer, 1, MPI_UINT64_T, rank, ANSWER, MPI_Comm_f2c(team->all));
}
