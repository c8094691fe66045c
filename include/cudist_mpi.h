/* The functions of libcudist that take a communicator. All are collective, and fail on every rank
 * or on none. The caller starts and ends MPI, which must be the one that cudist was built with.
 * cudist calls it only from the calling thread. */
#ifndef CUDIST_MPI_H
#define CUDIST_MPI_H

#include "cudist.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These take a communicator as Fortran has it, and as mpi4py's py2f gives it. */
cudist_status cudist_context_open_fortran(cudist_context **context, int communicator,
                                          const char *const *words);
cudist_status cudist_accumulator_allreduce_fortran(cudist_accumulator *accumulator,
                                                   int communicator);
cudist_status cudist_allreduce_fortran(const void *send, void *receive, uint64_t count,
                                       cudist_dtype dtype, int communicator);

/* The ranks of a node share out its GPUs and cores, as the program's do. Running a job in such a
 * context and closing it are collective too, and every rank gets the result. */
static inline cudist_status cudist_context_open_mpi(cudist_context **context, MPI_Comm communicator,
                                                    const char *const *words)
{
    return cudist_context_open_fortran(context, MPI_Comm_c2f(communicator), words);
}

/* Leaves every rank with the merge of all. A rank that has failed to make its own passes null. */
static inline cudist_status cudist_accumulator_allreduce(cudist_accumulator *accumulator,
                                                         MPI_Comm communicator)
{
    return cudist_accumulator_allreduce_fortran(accumulator, MPI_Comm_c2f(communicator));
}

/* MPI_Allreduce with MPI_SUM on the host, but each element is the exact sum, rounded once. The two
 * arrays may be one. */
static inline cudist_status cudist_allreduce(const void *send, void *receive, uint64_t count,
                                             cudist_dtype dtype, MPI_Comm communicator)
{
    return cudist_allreduce_fortran(send, receive, count, dtype, MPI_Comm_c2f(communicator));
}

#ifdef __cplusplus
}
#endif

#endif
