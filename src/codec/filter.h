/* A filter of a chunked variable, and the form of the functions that apply or undo one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

/* Filters go by the numbers that HDF5 has registered for them. */
enum {
    FILTER_DEFLATE = 1,
    FILTER_SHUFFLE,
    FILTER_FLETCHER32,
    FILTER_SZIP,
    FILTER_NBIT,
    FILTER_SCALEOFFSET,
    FILTER_LZF = 32000,
    FILTER_BLOSC = 32001,
    FILTER_LZ4 = 32004,
    FILTER_BITSHUFFLE = 32008,
    FILTER_ZSTD = 32015
};
enum { MAX_FILTERS = 32, MAX_ZSTD_LEVEL = 19 };

/* The parameters of bitshuffle, and the values of BITSHUFFLE_CODEC. */
enum { BITSHUFFLE_ITEM_BYTES = 2, BITSHUFFLE_BLOCK, BITSHUFFLE_CODEC, BITSHUFFLE_LEVEL };
enum { WITH_NOTHING = 0, WITH_LZ4 = 2, WITH_ZSTD = 3 };

struct filter {
    int id;
    int parameters;
    unsigned parameter[8]; /* the first few; zero past the last */
    char name[64];
};

/* What one thread's codecs keep from chunk to chunk. Start from a zeroed one. */
struct codec_state {
    struct libdeflate_decompressor *inflater;
    struct libdeflate_compressor *deflater;
    int deflater_level;
    struct ZSTD_DCtx_s *zstd;
    struct ZSTD_CCtx_s *zstd_encoder;
};

/* A codec reads all of `from`, and sets `bytes`, which starts at 0, to what it has put in `to`,
 * which has `room`. */
struct coding {
    struct codec_state *state;
    const struct filter *filter;
    const uint8_t *from;
    size_t from_bytes;
    uint8_t *to;
    size_t room, bytes;
};

/* False for corrupt data. */
typedef bool codec(struct coding *coding);

static inline size_t bitshuffle_block_bytes(const struct filter *filter)
{
    const size_t item = filter->parameter[BITSHUFFLE_ITEM_BYTES],
                 given = filter->parameter[BITSHUFFLE_BLOCK];
    return (given ? given : MAX(8192 / item / 8 * 8, 128)) * item;
}
