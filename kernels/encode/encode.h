/* The steps that turn elements into stored chunks. docs/internals/deflate.md gives the method. */
#pragma once

#include "kernels/encode/emit.h"
#include "kernels/encode/plan.h"
#include "kernels/encode/shuffle.h"

/* Each of a chunk's blocks adds an equal part of its stored bytes to Fletcher-32. */
ON_BLOCK void add_up_share(uint32_t *sums, const struct encoding_batch *batch,
                           const struct segment *segment)
{
    struct encoded_extent *extent = &batch->extent[segment->chunk];
    const struct shuffled stored = {(const uint8_t *)batch->stored + extent->start, 0, 0};
    const uint32_t bytes = extent->bytes - CHECKSUM_BYTES, terms = (bytes + 1) / 2,
                   share = (terms - 1) / encoding_segments(&batch->format) + 1,
                   first = lesser(segment->in_chunk * share, terms);
    fletcher32_add(&stored, bytes, first, lesser(first + share, terms), sums);
    EACH_THREAD_ALONE (t)
        if (t == 0)
            add_share(extent->fletcher, sums[0], sums[1], FLETCHER_MODULUS);
}

ON_BLOCK void seal_chunk(const struct encoding_batch *batch, const struct segment *segment)
{
    const struct encoded_extent *extent = &batch->extent[segment->chunk];
    uint8_t *checksum = (uint8_t *)batch->stored + extent->start + extent->bytes - CHECKSUM_BYTES;
    EACH_THREAD_ALONE (t)
        if (t < CHECKSUM_BYTES && segment->is_last)
            checksum[t] = (uint8_t)(fletcher32_from(extent->fletcher) >> 8 * t);
}

/* What the threads of a block share. */
PORTABLE size_t encoding_step_bytes(enum encoding_step step)
{
    return step == STEP_PLAN     ? sizeof(struct plan_memory)
           : step == STEP_EMIT   ? sizeof(struct emit_memory)
           : step == STEP_ADD_UP ? 2 * sizeof(uint32_t)
                                 : 0;
}

ON_BLOCK void encode_segment(enum encoding_step step, void *memory,
                             const struct encoding_batch *batch, uint32_t number)
{
    const struct segment segment = segment_at(batch, number);
    if (step == STEP_SHUFFLE)
        shuffle_share(batch, &segment);
    else if (step == STEP_PLAN)
        plan_segment((struct plan_memory *)memory, batch, &segment);
    else if (step == STEP_EMIT)
        emit_segment((struct emit_memory *)memory, batch, &segment);
    else if (step == STEP_ADD_UP)
        add_up_share((uint32_t *)memory, batch, &segment);
    else
        seal_chunk(batch, &segment);
}
