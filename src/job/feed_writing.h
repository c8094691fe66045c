/* Writing all of a feed to a file, for the stages whose tiles it cannot serve from a device. */
#pragma once

#include "src/engine/feed.h"
#include "src/write/output.h"

/* Not collective. Writes the elements in row-major order, from this offset on. */
bool feed_write(struct feed *feed, const struct output *output, uint64_t offset,
                struct error *error);
