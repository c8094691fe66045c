/* The chunks of a tile that a device has decoded, and the way from those to a box of elements. */
#pragma once

#include "kernels/common/chunk.h"
#include "src/core/view.h"

struct decoded_chunks {
    const uint8_t *data; /* on the device; null if there are none */
    struct chunk_format format;
    const struct box *chunk; /* the shape of one */
};

/* For what a view sees of a box, within the tile whose chunks these are. Both are on the view's
 * target. Its picks have steps of 1 or -1, and no tables. */
struct placement placement_of(const struct decoded_chunks *chunks, const struct view *view,
                              const struct box *tile, const struct box *box);
