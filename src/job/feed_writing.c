#include "src/job/feed_writing.h"

#include <stdlib.h>
#include <sys/param.h>

#define SLAB_BYTES (256 * KIB)

/* It grows along the last axes first, so that it lies in long runs of the file. */
static struct box largest_box(const struct feed *feed)
{
    struct box box = feed->least;
    for (int d = box.ndim - 1; d >= 0; d--) {
        for (struct box wider = box; box.size[d] < feed->shape.size[d]; box = wider) {
            wider.size[d] = MIN(2 * box.size[d], feed->shape.size[d]);
            if (!feed->fits(feed, &wider))
                break;
        }
    }
    return box;
}

bool feed_write(struct feed *feed, const struct output *output, uint64_t offset,
                struct error *error)
{
    const size_t item = feed->held.item_bytes;
    const struct box largest = largest_box(feed);
    const struct grid boxes = grid_over(&feed->shape, &largest);
    void *data = allocate(SLAB_BYTES, 1);
    bool ok = true;
    for (uint64_t b = 0; ok && b < boxes.count; b++) {
        const struct box box = grid_box(&boxes, b);
        const struct grid slabs = grid_of_slabs(&box, SLAB_BYTES / item);
        ok = feed->hold(feed, &box, error);
        for (uint64_t i = 0; ok && i < slabs.count; i++) {
            const struct box slab = grid_box(&slabs, i);
            ok = feed->read(feed, &slab, data, error);
            for (struct runs run = runs_of(&slab, &slab, &feed->shape); ok && runs_next(&run);)
                ok = output_write(output, (char *)data + run.from * item, run.length * item,
                                  offset + run.to * item, error);
        }
    }
    free(data);
    return ok;
}
