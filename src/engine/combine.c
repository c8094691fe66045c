#include "src/engine/combine.h"

#include <sys/param.h>

enum { PIECE_WORDS = 1 << 18 };

void combine_words(const struct team *team, int64_t *words, uint64_t count, MPI_Op op)
{
    for (uint64_t done = 0; done < count; done += PIECE_WORDS)
        MPI_Reduce(team->rank == 0 ? MPI_IN_PLACE : words + done, words + done,
                   (int)MIN(count - done, PIECE_WORDS), MPI_INT64_T, op, 0, team->all);
}

void combine_totals(const struct team *team, struct totals *totals)
{
    int64_t keys[2] = {(int64_t)(totals->highest ^ SIGN_BIT), (int64_t)(totals->lowest ^ SIGN_BIT)};
    combine_words(team, (int64_t *)totals, TOTALS_SUMMED_WORDS, MPI_SUM);
    combine_words(team, keys, 2, MPI_MAX);
    totals->highest = (uint64_t)keys[0] ^ SIGN_BIT;
    totals->lowest = (uint64_t)keys[1] ^ SIGN_BIT;
}

struct range combine_range(const struct team *team, double mine)
{
    double ends[2] = {-mine, mine}, outer[2] = {0}, sum = 0;
    MPI_Reduce(ends, outer, 2, MPI_DOUBLE, MPI_MAX, 0, team->all);
    MPI_Reduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, team->all);
    return (struct range){-outer[0], sum / team->ranks, outer[1]};
}
