/* Sets up a batch of chunks for a device to encode. */
#pragma once

#include "kernels/common/encoding_batch.h"
#include "src/core/box.h"

/* Whether a device can encode such chunks. */
bool encoding_is_possible(const struct chunk_format *format);

/* The most chunks that a batch may have. */
uint32_t encoding_most_chunks(const struct chunk_format *format);

/* Sets the axes and the strides of a batch that has its format. */
void encoding_batch_cut(struct encoding_batch *batch, const struct box *box,
                        const struct box *chunk);

/* Gives a batch that has its format and count its places in `memory`, and returns their size. For
 * the size alone, `memory` may be null. */
size_t encoding_batch_lay_out(struct encoding_batch *batch, void *memory);
