#include "src/codec/encoders.h"

#include "src/codec/bytes.h"
#include "src/core/memory.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#ifdef HAVE_BLOSC
#include <blosc.h>
#endif
#ifdef HAVE_LZ4
#include <lz4.h>
#endif
#ifdef HAVE_LZF
#include <lzf.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

bool encode_gzip(struct coding *work)
{
    struct codec_state *state = work->state;
    const int level = (int)MIN(*work->filter->parameter, 9);
    if (!state->deflater || state->deflater_level != level) {
        libdeflate_free_compressor(state->deflater);
        state->deflater = must_have(libdeflate_alloc_compressor(state->deflater_level = level));
    }
    work->bytes = libdeflate_zlib_compress(state->deflater, work->from, work->from_bytes, work->to,
                                           work->room);
    return work->bytes > 0;
}

#ifdef HAVE_ZSTD
static bool compress_zstd(struct coding *work, int level, bool with_checksum)
{
    struct codec_state *state = work->state;
    if (!state->zstd_encoder)
        state->zstd_encoder = must_have(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(state->zstd_encoder, ZSTD_c_compressionLevel,
                           MIN(level, MAX_ZSTD_LEVEL));
    ZSTD_CCtx_setParameter(state->zstd_encoder, ZSTD_c_checksumFlag, with_checksum);
    work->bytes =
        ZSTD_compress2(state->zstd_encoder, work->to, work->room, work->from, work->from_bytes);
    return !ZSTD_isError(work->bytes);
}

bool encode_zstd(struct coding *work)
{
    return compress_zstd(work, (int)*work->filter->parameter, true);
}

static bool encode_zstd_block(struct coding *work)
{
    return compress_zstd(work, (int)work->filter->parameter[BITSHUFFLE_LEVEL], false);
}
#else
#define encode_zstd_block NULL
#endif

#ifdef HAVE_BLOSC
bool encode_blosc(struct coding *work)
{
    enum { ITEM_BYTES = 2, LEVEL = 4, SHUFFLE, CODEC };
    const struct filter *filter = work->filter;
    const char *name = "blosclz";
    if (filter->parameters > CODEC &&
        blosc_compcode_to_compname((int)filter->parameter[CODEC], &name) < 0)
        return false;
    const int bytes = blosc_compress_ctx(
        filter->parameters > LEVEL ? (int)filter->parameter[LEVEL] : 5,
        filter->parameters > SHUFFLE ? (int)filter->parameter[SHUFFLE] : BLOSC_SHUFFLE,
        MAX(filter->parameter[ITEM_BYTES], 1), work->from_bytes, work->from, work->to, work->room,
        name, 0, 1);
    work->bytes = bytes;
    return bytes > 0;
}
#endif

#ifdef HAVE_LZF
bool encode_lzf(struct coding *work)
{
    work->bytes =
        lzf_compress(work->from, (unsigned)work->from_bytes, work->to, (unsigned)work->room);
    return work->bytes > 0;
}
#endif

/* Big-endian. */
static void put_number(struct coding *work, uint64_t number, int bytes)
{
    while (bytes-- > 0)
        work->to[work->bytes++] = (uint8_t)(number >> 8 * bytes);
}

/* The framing is the one that codecs.c reads. */
static bool put_block(struct coding *work, codec *encode, bool may_be_plain, const void *from,
                      size_t bytes)
{
    struct coding block = {work->state,
                           work->filter,
                           from,
                           bytes,
                           work->to + work->bytes + 4,
                           work->room - work->bytes - 4,
                           0};
    if (!encode(&block))
        return false;
    if (may_be_plain && block.bytes >= bytes)
        memcpy(block.to, from, block.bytes = bytes);
    put_number(work, block.bytes, 4);
    work->bytes += block.bytes;
    return true;
}

#ifdef HAVE_LZ4
static bool encode_lz4_block(struct coding *work)
{
    work->bytes = LZ4_compress_default((const char *)work->from, (char *)work->to,
                                       (int)work->from_bytes, (int)MIN(work->room, INT32_MAX));
    return work->bytes > 0;
}

bool encode_lz4(struct coding *work)
{
    const size_t block =
        MIN(*work->filter->parameter ? *work->filter->parameter : GIB, work->from_bytes);
    bool ok = true;
    put_number(work, work->from_bytes, 8);
    put_number(work, block, 4);
    for (size_t done = 0; ok && done < work->from_bytes; done += block)
        ok = put_block(work, encode_lz4_block, true, work->from + done,
                       MIN(block, work->from_bytes - done));
    return ok;
}
#else
#define encode_lz4_block NULL
#endif

bool encode_bitshuffle(struct coding *work)
{
    const unsigned with = work->filter->parameter[BITSHUFFLE_CODEC];
    codec *encode = with == WITH_LZ4    ? encode_lz4_block
                    : with == WITH_ZSTD ? encode_zstd_block
                                        : NULL;
    const size_t item = work->filter->parameter[BITSHUFFLE_ITEM_BYTES],
                 block = bitshuffle_block_bytes(work->filter),
                 shuffled = work->from_bytes - work->from_bytes % (8 * item);
    uint8_t *scratch = allocate(2 * MIN(block, shuffled) + 1, 1);
    bool ok = work->from_bytes % item == 0 && block % (8 * item) == 0;
    if (encode) {
        put_number(work, work->from_bytes, 8);
        put_number(work, block, 4);
    }
    for (size_t done = 0; ok && done < shuffled; done += block) {
        const size_t bytes = MIN(block, shuffled - done);
        bytes_shuffle_bits(work->from + done, bytes / item, item, scratch + bytes,
                           encode ? scratch : work->to + done);
        if (encode)
            ok = put_block(work, encode, false, scratch, bytes);
        else
            work->bytes += bytes;
    }
    free(scratch);
    memcpy(work->to + work->bytes, work->from + shuffled, work->from_bytes - shuffled);
    work->bytes += work->from_bytes - shuffled;
    return ok;
}
