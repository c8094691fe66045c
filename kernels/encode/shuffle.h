/* The first step of encoding: cutting chunks out of the box, rounding their elements, and sorting
 * their bytes into planes. */
#pragma once

#include "kernels/encode/segment.h"

/* False if the element lies outside the box. */
ON_BLOCK bool find_in_box(const struct encoding_batch *batch, uint32_t chunk, uint32_t element,
                          size_t *index)
{
    size_t stride = 1;
    bool is_inside = true;
    *index = 0;
    for (int d = 0; d < batch->axes; d++) {
        const struct cut_axis axis = batch->axis[d];
        const uint32_t chunks = (axis.size - 1) / axis.side + 1,
                       along = chunk % chunks * axis.side + element % axis.side;
        is_inside &= along < axis.size;
        *index += along * stride;
        stride *= axis.size;
        chunk /= chunks;
        element /= axis.side;
    }
    return is_inside;
}

ON_BLOCK uint64_t bytes_turned(uint64_t bits, uint32_t count)
{
    uint64_t turned = 0;
    for (uint32_t i = 0; i < count; i++, bits >>= 8)
        turned = turned << 8 | (bits & 0xff);
    return turned;
}

ON_BLOCK uint64_t stored_element(const struct encoding_batch *batch, uint32_t chunk,
                                 uint32_t element)
{
    const struct bit_rounding *rounding = &batch->rounding;
    const enum dtype type = rounding->encoding.type;
    size_t index;
    if (!find_in_box(batch, batch->first + chunk, element, &index))
        return batch->fill;
    uint64_t bits = element_load(type, batch->elements, index);
    if (rounding->dropped > 0)
        bits = bits_rounded(type, rounding->encoding.markers, rounding, bits);
    return batch->format.swapped ? bytes_turned(bits, batch->format.item_bytes) : bits;
}

/* A thread takes four elements at a time, which make a word of each plane. Those past the chunk's
 * end go into its planes' spare room. */
ON_BLOCK void shuffle_share(const struct encoding_batch *batch, const struct segment *segment)
{
    const struct chunk_format *format = &batch->format;
    const uint32_t fours = (format->bytes / format->item_bytes + 3) / 4,
                   share = (fours - 1) / encoding_segments(format) + 1,
                   first = lesser(segment->in_chunk * share, fours),
                   count = lesser(share, fours - first);
    const size_t room = encoding_plane_room(format);
    uint8_t *planes = batch->planes + (size_t)segment->chunk * encoding_planes(format) * room;
    EACH_THREAD_ALONE (t) {
        SHARE_OF (t, i, count) {
            const uint32_t element = 4 * (first + i);
            uint64_t bits[4];
            UNROLLED
            for (uint32_t k = 0; k < 4; k++) {
                bits[k] = stored_element(batch, segment->chunk, element + k);
                if (!format->shuffled)
                    element_store(batch->rounding.encoding.type, bits[k], planes, element + k);
            }
            for (uint32_t plane = 0; format->shuffled && plane < format->item_bytes; plane++) {
                uint32_t word = 0;
                UNROLLED
                for (uint32_t k = 0; k < 4; k++)
                    word |= (uint32_t)(bits[k] >> 8 * plane & 0xff) << 8 * k;
                *(uint32_t *)(planes + plane * room + element) = word;
            }
        }
    }
}
