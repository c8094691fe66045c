#include "src/cluster/team.h"

#include "kernels/common/portable.h"
#include "src/cluster/launcher.h"
#include "src/core/memory.h"
#include "src/core/timing.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static void form(MPI_Comm all, struct team *team)
{
    MPI_Comm node;
    MPI_Comm_rank(all, &team->rank);
    MPI_Comm_size(all, &team->ranks);
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &team->local_rank);
    MPI_Comm_size(node, &team->local_ranks);
    team->all = MPI_Comm_c2f(all);
    team->node = MPI_Comm_c2f(node);
    int leads = team->local_rank == 0, leaders_so_far;
    MPI_Allreduce(&leads, &team->nodes, 1, MPI_INT, MPI_SUM, all);
    MPI_Scan(&leads, &leaders_so_far, 1, MPI_INT, MPI_SUM, all);
    team->node_index = leaders_so_far - 1;
    MPI_Bcast(&team->node_index, 1, MPI_INT, 0, node);
}

void team_start(struct team *world)
{
    launcher_prepare();
    int provided;
    MPI_Comm all;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &all);
    form(all, world);
}

void team_finish(struct team *world)
{
    team_release(world);
    MPI_Finalize();
}

bool team_borrow(struct team *team, int communicator, struct error *error)
{
    int has_started, has_ended;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended)
        return FAIL_USAGE(error,
                          "a communicator needs MPI to be running, and that must be %s, which "
                          "cudist is built with",
                          launcher_mpi_version().text);
    if (MPI_Comm_f2c(communicator) == MPI_COMM_NULL)
        return FAIL_USAGE(error, "the communicator is null");
    *team = (struct team){.all = communicator};
    MPI_Comm_rank(MPI_Comm_f2c(communicator), &team->rank);
    MPI_Comm_size(MPI_Comm_f2c(communicator), &team->ranks);
    return true;
}

bool team_join(struct team *team, int communicator, struct error *error)
{
    MPI_Comm all;
    if (!team_borrow(team, communicator, error))
        return false;
    MPI_Comm_dup(MPI_Comm_f2c(communicator), &all);
    /* cudist looks at no status that MPI returns. */
    MPI_Comm_set_errhandler(all, MPI_ERRORS_ARE_FATAL);
    form(all, team);
    return true;
}

bool team_select(const struct team *team, bool member, int order, struct team *selected)
{
    MPI_Comm all;
    MPI_Comm_split(MPI_Comm_f2c(team->all), member ? 0 : MPI_UNDEFINED, order, &all);
    if (member)
        form(all, selected);
    return member;
}

void team_release(struct team *team)
{
    MPI_Comm_free(&(MPI_Comm){MPI_Comm_f2c(team->node)});
    MPI_Comm_free(&(MPI_Comm){MPI_Comm_f2c(team->all)});
}

/* Other ranks may be long in coming, as when rank 0 creates a file. After a moment the rank sleeps,
 * in naps that stay a small part of the wait so far. */
static void await(MPI_Request *request)
{
    const double start = timing_now(), moment = 1e-4, longest_nap = 2e-3;
    int done;
    for (MPI_Test(request, &done, MPI_STATUS_IGNORE); !done;
         MPI_Test(request, &done, MPI_STATUS_IGNORE)) {
        double waited = timing_now() - start;
        if (waited > moment)
            timing_sleep(MIN(waited / 16, longest_nap));
    }
}

bool team_vote(const struct team *team, bool ok, struct error *error)
{
    int mine[2] = {ok ? team->ranks : team->rank, !ok}, least[2];
    MPI_Request request;
    if (team->ranks == 1)
        return ok;
    MPI_Iallreduce(mine, least, 2, MPI_INT, MPI_MIN, MPI_Comm_f2c(team->all), &request);
    await(&request);
    int first_failed = least[0], all_failed = least[1];
    if (first_failed == team->ranks)
        return true;
    /* Trouble on some ranks only may lie with their node. Rank 0 is spared the remark, since it
     * does much alone. */
    if (team->rank == first_failed && !all_failed && team->rank > 0) {
        char host[256] = "";
        gethostname(host, sizeof host - 1);
        text_append(error->text, sizeof error->text, " (rank %d on %s)", team->rank, host);
    }
    MPI_Bcast(error, sizeof *error, MPI_BYTE, first_failed, MPI_Comm_f2c(team->all));
    return false;
}

void team_barrier(const struct team *team)
{
    if (team->ranks > 1)
        MPI_Barrier(MPI_Comm_f2c(team->all));
}

void team_broadcast(const struct team *team, void *data, size_t bytes)
{
    if (team->ranks > 1)
        MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_Comm_f2c(team->all));
}

void team_rest(const struct team *team)
{
    MPI_Request request;
    if (team->ranks == 1)
        return;
    MPI_Ibarrier(MPI_Comm_f2c(team->all), &request);
    await(&request);
}

int team_first_different(const struct team *team, const void *data, size_t bytes)
{
    void *leaders = memcpy(allocate(bytes, 1), data, bytes);
    team_broadcast(team, leaders, bytes);
    int first = (int)team_min(team, memcmp(leaders, data, bytes) == 0 ? team->ranks : team->rank);
    free(leaders);
    return first == team->ranks ? 0 : first;
}

/* Signed, because Open MPI 4.1.2 to 4.1.4 compare unsigned 64-bit values as signed anyway. Flipping
 * the highest bit keeps the order. */
static uint64_t extreme(const struct team *team, uint64_t value, MPI_Op op)
{
    value ^= SIGN_BIT;
    if (team->ranks > 1)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, op, MPI_Comm_f2c(team->all));
    return value ^ SIGN_BIT;
}

uint64_t team_min(const struct team *team, uint64_t value)
{
    return extreme(team, value, MPI_MIN);
}

uint64_t team_max(const struct team *team, uint64_t value)
{
    return extreme(team, value, MPI_MAX);
}

void *team_gather(const struct team *team, const void *mine, size_t bytes)
{
    void *all = memcpy(allocate(team->ranks, bytes), mine, bytes);
    if (team->ranks > 1)
        MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE,
                      MPI_Comm_f2c(team->all));
    return all;
}

void *team_exchange(const struct team *team, const void *mine, size_t bytes)
{
    void *theirs = memcpy(allocate(team->ranks, bytes), mine, bytes);
    if (team->ranks > 1)
        MPI_Alltoall(mine, (int)bytes, MPI_BYTE, theirs, (int)bytes, MPI_BYTE,
                     MPI_Comm_f2c(team->all));
    return theirs;
}

void team_concatenate_texts(const struct team *team, struct text_list *list)
{
    char *mine;
    size_t bytes;
    FILE *stream = must_have(open_memstream(&mine, &bytes));
    for (size_t i = 0; i < list->count; i++)
        fprintf(stream, "%s%c", list->text[i], 0);
    must_have(fclose(stream) == 0 ? mine : NULL);
    char *all = must_have(team_concatenate(team, mine, &bytes));
    text_list_free(list);
    for (const char *at = all; at < all + bytes; at += strlen(at) + 1)
        text_list_add(list, "%s", at);
    free(all);
    free(mine);
}

uint64_t team_share(const struct team *team, uint64_t count, uint64_t *first)
{
    uint64_t rank = team->rank, each = count / team->ranks, extra = count % team->ranks;
    *first = rank * each + (rank < extra ? rank : extra);
    return each + (rank < extra);
}

void *team_concatenate(const struct team *team, const void *mine, size_t *bytes)
{
    size_t *sizes = team_gather(team, bytes, sizeof *bytes);
    int *counts = allocate(team->ranks, sizeof *counts),
        *offsets = allocate(team->ranks, sizeof *offsets);
    *bytes = 0;
    for (int rank = 0; rank < team->ranks; rank++) {
        counts[rank] = (int)sizes[rank];
        offsets[rank] = (int)*bytes;
        *bytes += sizes[rank];
    }
    void *all = *bytes <= INT32_MAX ? allocate(*bytes + 1, 1) : NULL;
    if (all && team->ranks == 1)
        memcpy(all, mine, *bytes);
    else if (all)
        MPI_Allgatherv(mine, counts[team->rank], MPI_BYTE, all, counts, offsets, MPI_BYTE,
                       MPI_Comm_f2c(team->all));
    free(offsets);
    free(counts);
    free(sizes);
    return all;
}
