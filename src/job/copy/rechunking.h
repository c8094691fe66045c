/* Going from one shape of chunks to a very different one, as from frames to time series.
 *
 * One pass has to hold a box with whole chunks of both shapes, or else decodes the input's chunks
 * again and again. If that box is too large, a first pass writes the elements into a temporary
 * file, in chunks that go well with both shapes. */
#pragma once

#include "src/core/box.h"

/* Those chunks, or a box without axes if one pass will do. `from` is the input's chunk, and `room`
 * the most elements that a box may have. */
struct box rechunking_middle(const struct box *shape, const struct box *from, const struct box *to,
                             uint64_t room, uint64_t best_elements);
