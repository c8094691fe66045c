/* The compression filters that cudist undoes itself, on any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
enum { MAX_FILTERS = 32 };

struct filter {
    int id;
    unsigned parameter[5]; /* the first few; zero past the last */
    char name[64];
};

/* What one thread's codecs keep from chunk to chunk. Start from a zeroed one. */
struct codec_state {
    struct libdeflate_decompressor *inflater;
    struct ZSTD_DCtx_s *zstd;
};

void codec_state_free(struct codec_state *state);

/* A codec reads all of `from`, and sets `bytes` to what it has put in `to`, which has `room`. */
struct decoding {
    struct codec_state *state;
    const struct filter *filter;
    const uint8_t *from;
    size_t from_bytes;
    uint8_t *to;
    size_t room, bytes;
};

/* False for corrupt data. */
typedef bool codec(struct decoding *decoding);

/* Null for a filter that is not a codec of this build. */
codec *codec_for(const struct filter *filter);

/* The most that the filter makes of a chunk of so many bytes, if they do not compress. */
size_t codec_bound(const struct filter *filter, size_t bytes);

/* A filter's usual name, and a Debian package with its plugin. Each may be null. */
const char *codec_name(int id);
const char *codec_plugin_package(int id);

/* True if this build decodes the filter with any parameters. */
bool codec_is_complete(int id);
