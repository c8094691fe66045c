#include "src/cluster/reducing.h"

#include <mpi.h>
#include <stdlib.h>
#include <sys/param.h>

void team_reduce(const struct team *team, int64_t *words, uint64_t count, enum reducing by)
{
    const MPI_Op operations[] = {MPI_SUM, MPI_MAX, MPI_BOR, MPI_BXOR};
    for (uint64_t done = 0; team->ranks > 1 && done < count; done += MESSAGE_WORDS)
        MPI_Reduce(team->rank == 0 ? MPI_IN_PLACE : words + done, words + done,
                   (int)MIN(count - done, MESSAGE_WORDS), MPI_INT64_T, operations[by], 0,
                   MPI_Comm_f2c(team->all));
}

/* MPI gives an operation no argument of its caller's, so this holds it during the call. */
static _Thread_local struct merging {
    size_t words;
    void (*merge)(uint64_t *from, uint64_t *into);
} merging;

static void merge_parcels(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        merging.merge((uint64_t *)from + i * merging.words, (uint64_t *)into + i * merging.words);
}

void team_merge(const struct team *team, uint64_t *parcels, size_t count, size_t words,
                void (*merge)(uint64_t *from, uint64_t *into))
{
    MPI_Datatype parcel;
    MPI_Op operation;
    if (team->ranks == 1)
        return;
    merging = (struct merging){words, merge};
    MPI_Type_contiguous((int)words, MPI_UINT64_T, &parcel);
    MPI_Type_commit(&parcel);
    MPI_Op_create(merge_parcels, true, &operation);
    MPI_Reduce(team->rank == 0 ? MPI_IN_PLACE : parcels, parcels, (int)count, parcel, operation, 0,
               MPI_Comm_f2c(team->all));
    MPI_Op_free(&operation);
    MPI_Type_free(&parcel);
}

struct range team_range(const struct team *team, double mine)
{
    double *all = team_gather(team, &mine, sizeof mine);
    struct range range = {mine, 0, mine};
    for (int rank = 0; rank < team->ranks; rank++)
        range = (struct range){MIN(range.min, all[rank]), range.mean + all[rank] / team->ranks,
                               MAX(range.max, all[rank])};
    free(all);
    return range;
}

void team_sum(const struct team *team, uint64_t *words, uint64_t count)
{
    for (uint64_t done = 0; team->ranks > 1 && done < count; done += MESSAGE_WORDS)
        MPI_Allreduce(MPI_IN_PLACE, words + done, (int)MIN(count - done, MESSAGE_WORDS),
                      MPI_UINT64_T, MPI_SUM, MPI_Comm_f2c(team->all));
}
