#include "src/codec/codecs.h"

#include "src/codec/bytes.h"
#include "src/codec/encoders.h"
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

static bool decode_gzip(struct coding *work)
{
    if (!work->state->inflater)
        work->state->inflater = must_have(libdeflate_alloc_decompressor());
    return libdeflate_zlib_decompress(work->state->inflater, work->from, work->from_bytes, work->to,
                                      work->room, &work->bytes) == LIBDEFLATE_SUCCESS;
}

#ifdef HAVE_ZSTD
static bool decode_zstd(struct coding *work)
{
    if (!work->state->zstd)
        work->state->zstd = must_have(ZSTD_createDCtx());
    work->bytes =
        ZSTD_decompressDCtx(work->state->zstd, work->to, work->room, work->from, work->from_bytes);
    return !ZSTD_isError(work->bytes);
}
#else
#define decode_zstd NULL
#endif

#ifdef HAVE_BLOSC
static bool decode_blosc(struct coding *work)
{
    return work->from_bytes >= BLOSC_MIN_HEADER_LENGTH &&
           blosc_cbuffer_validate(work->from, work->from_bytes, &work->bytes) == 0 &&
           work->bytes <= work->room &&
           blosc_decompress_ctx(work->from, work->to, work->bytes, 1) == (int)work->bytes;
}
#else
#define decode_blosc NULL
#endif

#ifdef HAVE_LZF
static bool decode_lzf(struct coding *work)
{
    work->bytes = work->from_bytes == 0
                      ? 0
                      : lzf_decompress(work->from, (unsigned)work->from_bytes, work->to,
                                       (unsigned)MIN(work->room, UINT32_MAX));
    return work->bytes > 0;
}
#else
#define decode_lzf NULL
#endif

/* Takes bytes off the front of the input. Null if it is too short. */
static const uint8_t *take(struct coding *work, uint64_t bytes)
{
    if (bytes > work->from_bytes)
        return NULL;
    work->from += bytes;
    work->from_bytes -= bytes;
    return work->from - bytes;
}

/* Big-endian. UINT64_MAX if the input is too short. */
static uint64_t take_number(struct coding *work, int bytes)
{
    const uint8_t *at = take(work, bytes);
    uint64_t number = at ? 0 : UINT64_MAX;
    for (int i = 0; at && i < bytes; i++)
        number = number << 8 | at[i];
    return number;
}

/* The LZ4 filter and bitshuffle both start with the size of the chunk and that of a block. Each
 * block then stands behind its stored size. */
static bool take_header(struct coding *work, size_t *block_bytes)
{
    work->bytes = take_number(work, 8);
    *block_bytes = take_number(work, 4);
    return work->bytes <= work->room && *block_bytes <= INT32_MAX;
}

static bool take_block(struct coding *work, codec *decode, bool may_be_plain, void *to,
                       size_t bytes)
{
    struct coding block = {work->state, .from_bytes = take_number(work, 4), .to = to,
                           .room = bytes};
    block.from = take(work, block.from_bytes);
    if (block.from && may_be_plain && block.from_bytes == bytes)
        return memcpy(to, block.from, bytes);
    return block.from && decode(&block) && block.bytes == bytes;
}

#ifdef HAVE_LZ4
static bool decode_lz4_block(struct coding *work)
{
    const int bytes = LZ4_decompress_safe((const char *)work->from, (char *)work->to,
                                          (int)MIN(work->from_bytes, INT32_MAX), (int)work->room);
    work->bytes = bytes;
    return bytes >= 0;
}

static bool decode_lz4(struct coding *work)
{
    size_t block;
    bool ok = take_header(work, &block) && block > 0;
    for (size_t done = 0; ok && done < work->bytes; done += block)
        ok = take_block(work, decode_lz4_block, true, work->to + done,
                        MIN(block, work->bytes - done));
    return ok;
}
#else
#define decode_lz4_block NULL
#define decode_lz4 NULL
#endif

static codec *bitshuffle_codec(const struct filter *filter)
{
    const unsigned with = filter->parameter[BITSHUFFLE_CODEC];
    return with == WITH_LZ4 ? decode_lz4_block : with == WITH_ZSTD ? decode_zstd : NULL;
}

/* Blocks have a multiple of 8 elements. The last few elements are stored as they are. */
static bool decode_bitshuffle(struct coding *work)
{
    codec *decode = bitshuffle_codec(work->filter);
    const size_t item = work->filter->parameter[BITSHUFFLE_ITEM_BYTES];
    size_t block = bitshuffle_block_bytes(work->filter);
    work->bytes = work->from_bytes;
    if ((decode && !take_header(work, &block)) || work->bytes > work->room ||
        work->bytes % item != 0 || block % (8 * item) != 0)
        return false;
    const size_t shuffled = work->bytes - work->bytes % (8 * item);
    block = MIN(block ? block : bitshuffle_block_bytes(work->filter), shuffled);
    uint8_t *scratch = allocate(2 * block + 1, 1);
    bool ok = true;
    for (size_t done = 0; ok && done < shuffled; done += block) {
        const size_t bytes = MIN(block, shuffled - done);
        ok = decode ? take_block(work, decode, false, scratch, bytes)
                    : memcpy(scratch, take(work, bytes), bytes) != NULL;
        if (ok)
            bytes_unshuffle_bits(scratch, bytes / item, item, scratch + block, work->to + done);
    }
    free(scratch);
    const uint8_t *rest = ok ? take(work, work->bytes - shuffled) : NULL;
    return rest && memcpy(work->to + shuffled, rest, work->bytes - shuffled);
}

static const struct known_filter {
    int id;
    const char *name;
    codec *decode, *encode;
    const char *package;
} known[] = {
    {FILTER_DEFLATE, "gzip", decode_gzip, encode_gzip, NULL},
    {FILTER_SHUFFLE, "shuffle", NULL, NULL, NULL},
    {FILTER_FLETCHER32, "fletcher32", NULL, NULL, NULL},
    {FILTER_SZIP, "szip", NULL, NULL, NULL},
    {FILTER_NBIT, "nbit", NULL, NULL, NULL},
    {FILTER_SCALEOFFSET, "scaleoffset", NULL, NULL, NULL},
    {307, "bzip2", NULL, NULL, "hdf5-filter-plugin"},
    {FILTER_LZF, "lzf", decode_lzf, encode_lzf, "hdf5-plugin-lzf"},
    {FILTER_BLOSC, "blosc", decode_blosc, encode_blosc, "hdf5-filter-plugin-blosc-serial"},
    {FILTER_LZ4, "lz4", decode_lz4, encode_lz4, "hdf5-filter-plugin"},
    {FILTER_BITSHUFFLE, "bitshuffle", decode_bitshuffle, encode_bitshuffle, "bitshuffle"},
    {32013, "zfp", NULL, NULL, "hdf5-filter-plugin-zfp-serial"},
    {FILTER_ZSTD, "zstd", decode_zstd, encode_zstd, NULL},
    {32026, "blosc2", NULL, NULL, NULL},
};

static struct known_filter find(int id)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].id == id)
            return known[i];
    return (struct known_filter){0};
}

const char *codec_name(int id)
{
    return find(id).name;
}

const char *codec_plugin_package(int id)
{
    return find(id).package;
}

codec *codec_for(const struct filter *filter)
{
    if (filter->id == FILTER_BITSHUFFLE &&
        (filter->parameter[BITSHUFFLE_ITEM_BYTES] == 0 ||
         (filter->parameter[BITSHUFFLE_CODEC] != WITH_NOTHING && !bitshuffle_codec(filter))))
        return NULL;
    return find(filter->id).decode;
}

codec *codec_encoder_for(const struct filter *filter)
{
    return codec_for(filter) ? find(filter->id).encode : NULL;
}

/* libdeflate's tables take under 1 MiB at the levels that gzip has. zstd's grow with the level and
 * the chunk. */
size_t codec_encoder_bytes(const struct filter *filter, size_t bytes)
{
    if (filter->id == FILTER_ZSTD)
        return (int)*filter->parameter <= 3 ? 4 * MIB : MIN(24 * bytes + MIB, 100 * MIB);
    if (filter->id == FILTER_DEFLATE)
        return *filter->parameter <= 1 ? 256 * KIB : 768 * KIB;
    return filter->id == FILTER_BLOSC ? 4 * MIB : codec_for(filter) ? MIB : 0;
}

/* A block costs up to 16 bytes more. LZF adds a byte to every 32. */
size_t codec_bound(const struct filter *filter, size_t bytes)
{
    const size_t block = filter->id == FILTER_LZ4          ? filter->parameter[0]
                         : filter->id == FILTER_BITSHUFFLE ? filter->parameter[BITSHUFFLE_BLOCK]
                                                           : 0;
    return bytes + bytes / (filter->id == FILTER_LZF ? 16 : 128) + 256 +
           (block > 0 ? 16 * (bytes / block) : 0);
}

void codec_state_free(struct codec_state *state)
{
    libdeflate_free_decompressor(state->inflater);
    libdeflate_free_compressor(state->deflater);
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(state->zstd);
    ZSTD_freeCCtx(state->zstd_encoder);
#endif
}

bool codec_is_complete(int id)
{
    return find(id).decode &&
           (id != FILTER_BITSHUFFLE || (find(FILTER_LZ4).decode && find(FILTER_ZSTD).decode));
}
