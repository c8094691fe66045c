/* Lays out places in one buffer, one after another: first with no memory, to find their size. */
#pragma once

#include "src/backend/backend.h"

#include <sys/param.h>

struct layer {
    char *base;
    size_t end;
};

static inline void *layer_reserve(struct layer *layer, size_t bytes)
{
    const size_t offset = layer->end;
    layer->end += roundup(bytes, PLACE_ALIGNMENT);
    return layer->base ? layer->base + offset : NULL;
}
