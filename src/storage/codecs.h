/* The compression filters that cudist undoes itself, on any thread. */
#ifndef CUDIST_CODECS_H
#define CUDIST_CODECS_H

#include "src/storage/layout.h"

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
const char *codec_name(H5Z_filter_t id);
const char *codec_plugin_package(H5Z_filter_t id);

/* Lends the codecs to libhdf5, so that what it reads needs no plugin either. Before each H5Dread,
 * and under the library's lock, they must be told whose chunks to expect. */
void codecs_register(void);
void codecs_expect(const struct layout *layout);

#endif
