/* What a device needs to know to decode gzip chunks, and to place their elements in a tile. */
#pragma once

#include "kernels/common/portable.h"

/* Keeps a place in a chunk, counted in bits, within 32 bits, and its checksums' sums within 64. */
#define MAX_DEVICE_CHUNK_BYTES (UINT32_C(1) << 28)

/* In the order of writing, the filters are: Fletcher-32, shuffle, gzip, Fletcher-32. All but gzip
 * are optional. netCDF puts the checksum inside, and h5py outside. */
struct chunk_format {
    uint32_t bytes;     /* of the elements */
    uint8_t item_bytes; /* 1, 2, 4 or 8 */
    bool checksum_inside : 1, shuffled : 1, checksum_outside : 1;
    bool swapped : 1; /* the elements are not in the device's byte order */
};

PORTABLE uint32_t chunk_inflated_bytes(const struct chunk_format *format)
{
    return format->bytes + (format->checksum_inside ? 4 : 0);
}

/* The room for them, which also keeps the next chunk aligned. */
PORTABLE size_t chunk_room(const struct chunk_format *format)
{
    return ((size_t)chunk_inflated_bytes(format) + 15) / 16 * 16;
}

/* A shuffled chunk has a plane for each byte of an element. Otherwise this is 0. */
PORTABLE uint32_t chunk_plane_bytes(const struct chunk_format *format)
{
    return format->shuffled ? chunk_inflated_bytes(format) / format->item_bytes : 0;
}

struct device_chunk {
    const uint8_t *stored; /* the aligned words that hold it must be readable */
    uint8_t *decoded;      /* aligned to 16 bytes, with chunk_room */
    uint32_t stored_bytes;
    struct chunk_format format;
};

enum verdict {
    VERDICT_DECODED,
    /* Only the host can tell: it has too many blocks, or breaks RFC 1951 in a way that some
     * versions of libdeflate let pass. */
    VERDICT_DECLINED,
    VERDICT_CORRUPT,
};

/* Chunks that get one verdict, which is the worst of theirs. */
struct chunk_list {
    const struct device_chunk *chunk;
    uint32_t count;
    uint32_t verdict; /* starts as VERDICT_DECODED */
};

enum { MAX_PLACED_AXES = 32 };

struct placed_axis {
    uint32_t size, start; /* of the box, from the start of the first chunk */
    uint32_t side;        /* of a chunk */
    uint32_t chunks;      /* in the grid */
    int32_t step;         /* 1, or -1 where the box runs backwards from its start */
    uint32_t period;      /* the length after which it goes round, or 0 if it does not */
};

/* A box of an array, and the decoded chunks that it meets. Those lie one after another, in the
 * row-major order of their grid. The axes go from the innermost on. */
struct placement {
    const uint8_t *decoded;
    struct chunk_format format;
    uint32_t count; /* of the box's elements */
    int axes;
    struct placed_axis axis[MAX_PLACED_AXES];
};

/* Where an element of the box is: its chunk, its index in that, and how many elements from it on
 * follow one another in both. They do so with the step of the innermost axis. */
struct element_source {
    const uint8_t *chunk;
    uint32_t index, run;
};

PORTABLE struct element_source placement_source(const struct placement *placement, uint32_t element)
{
    struct element_source source = {NULL, 0, 0};
    uint32_t chunk = 0, chunk_stride = 1, stride = 1;
    for (int d = 0; d < placement->axes; d++) {
        const struct placed_axis axis = placement->axis[d];
        const uint32_t in_box = element % axis.size;
        uint32_t in_grid = axis.start + axis.step * in_box;
        if (axis.period > 0 && in_grid >= axis.period)
            in_grid -= axis.step * axis.period;
        const uint32_t in_chunk = in_grid % axis.side;
        if (d == 0) {
            source.run = axis.step > 0 ? axis.side - in_chunk : in_chunk + 1;
            if (axis.size - in_box < source.run)
                source.run = axis.size - in_box;
            if (axis.period > 0 && axis.step > 0 && axis.period - in_grid < source.run)
                source.run = axis.period - in_grid;
        }
        source.index += in_chunk * stride;
        chunk += in_grid / axis.side * chunk_stride;
        stride *= axis.side;
        chunk_stride *= axis.chunks;
        element /= axis.size;
    }
    source.chunk = placement->decoded + chunk * chunk_room(&placement->format);
    return source;
}

/* The element's bits. `item_bytes` is the format's, as a constant. */
PORTABLE uint64_t chunk_element(uint32_t item_bytes, const struct chunk_format *format,
                                struct element_source source)
{
    const uint32_t step = format->shuffled ? chunk_inflated_bytes(format) / item_bytes : 1;
    const uint8_t *first = source.chunk + source.index * (format->shuffled ? 1 : item_bytes);
    uint64_t bits = 0;
    for (uint32_t i = 0; i < item_bytes; i++)
        bits |= (uint64_t)first[(format->swapped ? item_bytes - 1 - i : i) * step] << 8 * i;
    return bits;
}
