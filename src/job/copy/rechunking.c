#include "src/job/copy/rechunking.h"

#include <sys/param.h>

/* The elements of the least box that holds a chunk of each shape. */
static uint64_t both(const struct box *shape, const struct box *a, const struct box *b)
{
    struct box box = *shape;
    for (int d = 0; d < box.ndim; d++)
        box.size[d] = MIN(MAX(a->size[d], b->size[d]), shape->size[d]);
    return box_count(&box);
}

/* It starts from what the two shapes have in common. Small chunks are slow, so it is then doubled
 * along whichever axis leaves the two passes the smallest boxes. */
struct box rechunking_middle(const struct box *shape, const struct box *from, const struct box *to,
                             uint64_t room, uint64_t best_elements)
{
    const uint64_t least = MAX(both(shape, from, from), both(shape, to, to));
    room = MAX(room, least);
    if (both(shape, from, to) <= room)
        return (struct box){0};
    struct box middle = *shape;
    for (int d = 0; d < middle.ndim; d++)
        middle.size[d] = MIN(MIN(from->size[d], to->size[d]), shape->size[d]);
    for (bool grew = true; grew && box_count(&middle) < best_elements;) {
        struct box best = middle;
        uint64_t best_box = room;
        for (int d = 0; d < middle.ndim; d++) {
            struct box next = middle;
            next.size[d] =
                MIN(2 * middle.size[d], MIN(MAX(from->size[d], to->size[d]), shape->size[d]));
            const uint64_t box = MAX(both(shape, from, &next), both(shape, &next, to));
            if (next.size[d] > middle.size[d] && box <= best_box) {
                best = next;
                best_box = box;
            }
        }
        grew = !box_equal(&best, &middle);
        middle = best;
    }
    return middle;
}
