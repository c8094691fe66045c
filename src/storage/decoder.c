#include "src/storage/decoder.h"

#include "src/storage/bytes.h"

#include <endian.h>
#include <libdeflate.h>

bool decoder_knows(const struct layout *layout)
{
    for (int i = 0; i < layout->filters; i++) {
        const struct filter *filter = &layout->filter[i];
        if (filter->id != H5Z_FILTER_DEFLATE && filter->id != H5Z_FILTER_FLETCHER32 &&
            !(filter->id == H5Z_FILTER_SHUFFLE && filter->parameter == layout->item_bytes))
            return false;
    }
    return true;
}

/* gzip can enlarge a chunk a little. */
size_t decoder_capacity(size_t chunk_bytes, bool filtered)
{
    return chunk_bytes + (filtered ? chunk_bytes / 128 + 256 : 0);
}

size_t decoder_bytes(size_t chunk_bytes, bool filtered)
{
    return decoder_capacity(chunk_bytes, filtered) * (filtered ? 2 : 1);
}

bool decoder_open(struct decoder *decoder, size_t chunk_bytes, bool filtered, struct error *error)
{
    size_t capacity = decoder_capacity(chunk_bytes, filtered);
    decoder->inflater = must_have(libdeflate_alloc_decompressor());
    return buffer_open(&decoder->scratch[0], capacity, error) &&
           buffer_open(&decoder->scratch[1], filtered ? capacity : 0, error);
}

void decoder_close(struct decoder *decoder)
{
    libdeflate_free_decompressor(decoder->inflater);
    buffer_close(&decoder->scratch[0]);
    buffer_close(&decoder->scratch[1]);
}

/* Before HDF5 1.6.3, the checksum was stored with the bytes of each half swapped. */
static bool checksum_holds(const char *data, size_t bytes)
{
    uint32_t stored, computed = bytes_fletcher32(data, bytes);
    memcpy(&stored, data + bytes, sizeof stored);
    stored = le32toh(stored);
    return stored == computed ||
           stored == ((computed & 0x00ff00ff) << 8 | (computed >> 8 & 0x00ff00ff));
}

bool decoder_run(struct decoder *decoder, const struct layout *layout, size_t bytes,
                 uint32_t skipped, const void **chunk, struct error *error)
{
    int holder = 0;
    for (int i = layout->filters - 1; i >= 0; i--) {
        const char *from = decoder->scratch[holder].data;
        const struct buffer *to = &decoder->scratch[!holder];
        if (skipped >> i & 1)
            continue;
        if (layout->filter[i].id == H5Z_FILTER_FLETCHER32) {
            if (bytes < 4 || !checksum_holds(from, bytes - 4))
                return FAIL(error, "it is corrupt: its Fletcher-32 checksum does not match");
            bytes -= 4;
            continue;
        }
        if (layout->filter[i].id == H5Z_FILTER_SHUFFLE)
            bytes_unshuffle(from, bytes, layout->item_bytes, to->data);
        else if (libdeflate_zlib_decompress(decoder->inflater, from, bytes, to->data, to->bytes,
                                            &bytes) != LIBDEFLATE_SUCCESS)
            return FAIL(error, "it is corrupt: its gzip data does not decompress");
        holder = !holder;
    }
    size_t expected = layout_bytes(layout, &layout->chunk);
    *chunk = decoder->scratch[holder].data;
    return bytes == expected ||
           FAIL(error, "it is corrupt: it holds %zu bytes instead of %zu", bytes, expected);
}
