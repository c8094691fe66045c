#include "src/backend/encoding.h"

#include "src/backend/layer.h"

bool encoding_is_possible(const struct chunk_format *format)
{
    return format->bytes > 0 && !format->checksum_inside && encoding_most_chunks(format) > 0;
}

uint32_t encoding_most_chunks(const struct chunk_format *format)
{
    return MAX_BATCH_SEGMENTS / encoding_segments(format);
}

void encoding_batch_cut(struct encoding_batch *batch, const struct box *box,
                        const struct box *chunk)
{
    uint64_t stride = batch->format.item_bytes / encoding_planes(&batch->format);
    int strides = 0;
    memset(batch->stride, 0, sizeof batch->stride);
    batch->axes = 0;
    for (int d = box->ndim - 1; d >= 0; d--) {
        if (box->size[d] > 1 || chunk->size[d] > 1)
            batch->axis[batch->axes++] =
                (struct cut_axis){(uint32_t)box->size[d], (uint32_t)chunk->size[d]};
        if (chunk->size[d] > 1 && strides < STRIDES && stride <= SEGMENT_BYTES)
            batch->stride[strides++] = (uint32_t)stride;
        stride *= chunk->size[d];
    }
}

size_t encoding_batch_lay_out(struct encoding_batch *batch, void *memory)
{
    const struct chunk_format *format = &batch->format;
    const size_t count = batch->count, planes = count * encoding_planes(format),
                 segments = count * encoding_segments(format);
    struct layer layer = {memory, 0};
    batch->extent = layer_reserve(&layer, count * sizeof *batch->extent);
    batch->stored = layer_reserve(&layer, count * encoding_stored_bound(format));
    batch->result_bytes = layer.end;
    batch->planes = layer_reserve(&layer, planes * encoding_plane_room(format));
    batch->spans = layer_reserve(&layer, planes * encoding_plane_spans(format) * SPAN_WORDS *
                                             sizeof *batch->spans);
    batch->segment_bytes = layer_reserve(&layer, segments * sizeof *batch->segment_bytes);
    batch->code_bits = layer_reserve(&layer, segments * SEGMENT_CODE_ROOM);
    return layer.end;
}
