#include "src/backend/placement.h"

static bool is_plain(const struct placed_axis *axis)
{
    return axis->step > 0 && axis->period == 0;
}

struct placement placement_of(const struct decoded_chunks *chunks, const struct view *view,
                              const struct box *tile, const struct box *box)
{
    const struct box bounds = view_bounds(view, tile);
    const struct grid grid = grid_over(&bounds, chunks->chunk);
    struct placement placement = {chunks->data, chunks->format, 1, 0, {{0}}};
    for (int own = view->ndim - 1; own >= 0; own--) {
        const int d = view->axis[own];
        const struct pick pick = d == NO_AXIS
                                     ? view->pick[own]
                                     : pick_part(&view->pick[own], box->start[d], 1, box->size[d]);
        const struct placed_axis axis = {(uint32_t)pick.count,
                                         (uint32_t)(pick.start - grid.first.start[own]),
                                         (uint32_t)chunks->chunk->size[own],
                                         (uint32_t)grid.along[own],
                                         (int32_t)pick.step,
                                         (uint32_t)pick.period};
        struct placed_axis *inner = placement.axes > 0 ? &placement.axis[placement.axes - 1] : NULL;
        placement.count *= axis.size;
        /* Where the inner axis is all of one chunk, the two are as good as one. */
        if (inner && inner->chunks == 1 && inner->size == inner->side && is_plain(inner) &&
            is_plain(&axis))
            *inner = (struct placed_axis){axis.size * inner->side,
                                          axis.start * inner->side,
                                          axis.side * inner->side,
                                          axis.chunks,
                                          1,
                                          0};
        else
            placement.axis[placement.axes++] = axis;
    }
    return placement;
}
