/* The codecs' other direction. Each gets the room that codec_bound gives. One that this build lacks
 * is null. */
#pragma once

#include "src/codec/filter.h"

codec encode_gzip, encode_bitshuffle;

#ifdef HAVE_ZSTD
codec encode_zstd;
#else
#define encode_zstd NULL
#endif

#ifdef HAVE_LZ4
codec encode_lz4;
#else
#define encode_lz4 NULL
#endif

#ifdef HAVE_BLOSC
codec encode_blosc;
#else
#define encode_blosc NULL
#endif

#ifdef HAVE_LZF
codec encode_lzf;
#else
#define encode_lzf NULL
#endif
