#include "src/reduce/combine.h"

#include "src/cluster/reducing.h"
#include "src/core/memory.h"
#include "src/reduce/accumulators.h"

#include <stdlib.h>
#include <sys/param.h>

enum { PARCEL_CELLS = 1024 };

/* The keys are unsigned, which Open MPI 4.1.2 to 4.1.4 compare wrongly. So they go through MPI_MAX
 * with the top bit flipped, and as zeros through MPI_SUM. */
void combine_totals(const struct team *team, struct totals *totals, size_t count)
{
    int64_t *keys = allocate(2 * count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        totals_carry(&totals[i]);
        keys[2 * i] = (int64_t)(totals[i].highest ^ SIGN_BIT);
        keys[2 * i + 1] = (int64_t)(totals[i].lowest ^ SIGN_BIT);
        totals[i].highest = totals[i].lowest = 0;
        memset(totals[i].position, 0, sizeof totals[i].position);
    }
    team_reduce(team, (int64_t *)totals, count * (sizeof *totals / sizeof(int64_t)), BY_SUM);
    team_reduce(team, keys, 2 * count, BY_MAXIMUM);
    for (size_t i = 0; i < count; i++) {
        totals[i].highest = (uint64_t)keys[2 * i] ^ SIGN_BIT;
        totals[i].lowest = (uint64_t)keys[2 * i + 1] ^ SIGN_BIT;
    }
    free(keys);
}

void combine_positions(const struct team *team, struct position positions[POSITION_COUNT])
{
    struct position *all = team_gather(team, positions, POSITION_COUNT * sizeof *positions);
    for (size_t rank = 0; rank < (size_t)team->ranks; rank++)
        positions_merge(positions, all + rank * POSITION_COUNT);
    free(all);
}

/* Cells travel in parcels, which MPI does not cut: a word with the set of planes, and then
 * PARCEL_CELLS words of each. */
static size_t parcel_words(plane_set planes)
{
    return 1 + (size_t)__builtin_popcount(planes) * PARCEL_CELLS;
}

static struct cells parcel_cells(uint64_t *parcel)
{
    return cells_in(parcel + 1, (plane_set)*parcel, PARCEL_CELLS);
}

static void merge_parcel(uint64_t *from, uint64_t *into)
{
    const struct cells source = parcel_cells(from), target = parcel_cells(into);
    cells_merge(&target, &source, PARCEL_CELLS);
}

static void copy_cells(struct cells to, struct cells from, size_t count)
{
    for (int p = 0; p < PLANE_COUNT; p++)
        if (to.plane[p] && from.plane[p])
            memcpy(to.plane[p], from.plane[p], count * sizeof(uint64_t));
}

/* The order of the merges may change the levels, but never what they and their bound stand for. */
void combine_cells(const struct team *team, const struct cells *cells, size_t count)
{
    const plane_set planes = cells_planes(cells);
    const size_t words = parcel_words(planes), most = MESSAGE_WORDS / words;
    uint64_t *message = allocate(MIN(most, howmany(count, PARCEL_CELLS)), words * sizeof *message);

    for (size_t first = 0; planes && first < count; first += most * PARCEL_CELLS) {
        size_t parcels = MIN(most, howmany(count - first, PARCEL_CELLS));
        for (size_t i = 0, at = first; i < parcels; i++, at += PARCEL_CELLS) {
            message[i * words] = planes;
            copy_cells(parcel_cells(message + i * words), cells_from(cells, at),
                       MIN(PARCEL_CELLS, count - at));
        }
        team_merge(team, message, parcels, words, merge_parcel);
        for (size_t i = 0, at = first; team->rank == 0 && i < parcels; i++, at += PARCEL_CELLS)
            copy_cells(cells_from(cells, at), parcel_cells(message + i * words),
                       MIN(PARCEL_CELLS, count - at));
    }
    free(message);
}
