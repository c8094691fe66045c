#include "src/format/extent.h"

#include "src/codec/bytes.h"
#include "src/format/io.h"

static bool read_runs(const struct variable *variable, struct extent extent, const struct box *box,
                      const struct box *outer, char *data, struct error *error)
{
    size_t item = variable->layout.item_bytes;
    for (struct runs run = runs_of(box, extent.box, outer); runs_next(&run);) {
        if (!io_read(variable->file->descriptor, data + run.to * item, run.length * item,
                     extent.offset + run.from * item, error))
            return false;
        if (variable->layout.swapped)
            bytes_swap(data + run.to * item, run.length * item, item);
    }
    return true;
}

/* The box with its last axes made whole, as far as reading across the gaps is cheaper than a call
 * for each run. */
static struct box without_small_gaps(const struct box *whole, size_t item_bytes,
                                     const struct box *box)
{
    struct box wider = *box;
    uint64_t stride = item_bytes;
    for (int d = box->ndim - 1; d > 0; d--) {
        if ((whole->size[d] - box->size[d]) * stride > CALL_BYTES)
            break;
        wider.start[d] = whole->start[d];
        wider.size[d] = whole->size[d];
        stride *= wider.size[d];
    }
    return wider;
}

/* Short runs, as in a column of an N x 3 array, are picked out of whole rows. */
bool extent_read(const struct variable *variable, struct extent extent, const struct box *box,
                 const struct box *outer, char *data, struct error *error)
{
    const size_t item = variable->layout.item_bytes;
    const struct box wider = without_small_gaps(extent.box, item, box);
    const struct runs exact = runs_of(box, extent.box, outer);
    if (exact.length * item > 4 * CALL_BYTES ||
        runs_of(&wider, extent.box, &wider).left >= exact.left)
        return read_runs(variable, extent, box, outer, data, error);
    const struct grid slabs = grid_of_slabs(&wider, ROWS_BYTES / item);
    char rows[ROWS_BYTES];
    for (uint64_t i = 0; i < slabs.count; i++) {
        const struct box slab = grid_box(&slabs, i);
        if (!box_meets(&slab, box))
            continue;
        const struct box part = box_intersect(&slab, box);
        if (!read_runs(variable, extent, &slab, &slab, rows, error))
            return false;
        box_copy(&part, item, &slab, rows, outer, data);
    }
    return true;
}
