#include "src/backend/axes.h"

struct axes axes_of(const struct box *box, axis_mask reduced)
{
    struct axes axes = {.cells = {.count = 1}, .steps = {.count = 1}};
    const struct axis_set *previous = NULL;
    uint32_t stride = 1;
    for (int d = box->ndim - 1; d >= 0; d--) {
        struct axis_set *set = axis_in(reduced, d) ? &axes.steps : &axes.cells;
        uint32_t size = (uint32_t)box->size[d];
        if (size == 1)
            continue;
        if (set != previous) {
            set->size[set->groups] = 1;
            set->stride[set->groups++] = stride;
        }
        set->size[set->groups - 1] *= size;
        set->count *= size;
        stride *= size;
        previous = set;
    }
    const struct axis_set single = {.count = 1, .groups = 1, .size = {1}, .stride = {1}};
    if (axes.cells.groups == 0)
        axes.cells = single;
    if (axes.steps.groups == 0)
        axes.steps = single;
    return axes;
}

size_t axes_first_cell(const struct box *slab, const struct box *tile, axis_mask reduced)
{
    size_t first = 0;
    for (int d = 0; d < tile->ndim; d++)
        if (!axis_in(reduced, d))
            first = first * tile->size[d] + (slab->start[d] - tile->start[d]);
    return first;
}
