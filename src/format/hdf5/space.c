#include "src/format/hdf5/space.h"

#include "src/core/memory.h"

#include <stdlib.h>
#include <sys/param.h>

void space_free(struct space *space)
{
    free(space->of_rank);
}

static uint64_t take(struct room *room, uint64_t bytes)
{
    room->next += bytes;
    return room->next - bytes;
}

static uint64_t append(struct space *space, uint64_t bytes, uint64_t alignment)
{
    space->end = roundup(space->end, alignment) + bytes;
    return space->end - bytes;
}

/* A room that ends the file grows. Any other that is too small is left for a new one. */
static void make_room(struct space *space, struct room *room, uint64_t bytes, uint64_t alignment)
{
    if (room->end - room->next >= bytes)
        return;
    if (room->end != space->end)
        room->next = roundup(space->end, alignment);
    space->end = room->end = roundup(room->next + bytes, alignment);
}

uint64_t space_for_metadata(struct space *space, uint64_t bytes)
{
    return space->metadata.end - space->metadata.next >= bytes ? take(&space->metadata, bytes)
                                                               : append(space, bytes, 1);
}

uint64_t space_for_data(struct space *space, uint64_t bytes, uint64_t alignment, int rank)
{
    make_room(space, &space->metadata, space->expected, 1);
    space->expected = 0;
    if (rank == 0)
        return append(space, bytes, alignment);
    for (; space->ranks <= (size_t)rank; space->ranks++) {
        space->of_rank = array_with_room(space->of_rank, space->ranks, sizeof *space->of_rank);
        space->of_rank[space->ranks] = (struct room){0, 0};
    }
    make_room(space, &space->of_rank[rank], bytes, PAGE_BYTES);
    return take(&space->of_rank[rank], bytes);
}
