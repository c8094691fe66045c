#include "src/backend/placement.h"

struct placement placement_of(const struct decoded_chunks *chunks, const struct box *tile,
                              const struct box *box)
{
    const struct grid grid = grid_over(tile, chunks->chunk);
    struct placement placement = {chunks->data, chunks->format, (uint32_t)box_count(box), 0, {{0}}};
    for (int d = box->ndim - 1; d >= 0; d--) {
        const struct placed_axis axis = {(uint32_t)box->size[d],
                                         (uint32_t)(box->start[d] - grid.first.start[d]),
                                         (uint32_t)chunks->chunk->size[d], (uint32_t)grid.along[d]};
        struct placed_axis *inner = placement.axes > 0 ? &placement.axis[placement.axes - 1] : NULL;
        /* Where the inner axis is all of one chunk, the two are as good as one. */
        if (inner && inner->chunks == 1 && inner->size == inner->side)
            *inner = (struct placed_axis){axis.size * inner->side, axis.start * inner->side,
                                          axis.side * inner->side, axis.chunks};
        else
            placement.axis[placement.axes++] = axis;
    }
    return placement;
}
