#include "src/format/hdf5/filters.h"

#include "src/codec/codecs.h"
#include "src/core/memory.h"

#include <hdf5.h>

/* The library does not tell a filter how large a chunk is, nor check what it gets back. The size is
 * known for the codec that gives the elements: the first of the dataset's filters, unless it only
 * shuffles or adds a checksum. */
static struct {
    int codec;
    size_t least, most, room;
} expected;

void h5_filters_expect(const struct layout *layout)
{
    const size_t bytes = saturated_product(box_count(&layout->chunk), layout->stored_item_bytes);
    const struct filter *filter = layout->filter, *end = filter + layout->filters;
    expected.least = bytes;
    expected.most = layout->has_pointers ? 2 * bytes : bytes;
    expected.room = layout->storage == STORAGE_CHUNKED ? 2 * expected.most + KIB : 64 * MIB;
    for (; filter < end && (filter->id == FILTER_SHUFFLE || filter->id == FILTER_FLETCHER32);
         filter++)
        expected.most += filter->id == FILTER_FLETCHER32 ? 4 : 0;
    expected.codec = filter < end ? filter->id : H5Z_FILTER_NONE;
    /* Two runs of one codec cannot be told apart. */
    while (++filter < end)
        if (filter->id == expected.codec)
            expected.codec = H5Z_FILTER_NONE;
}

static size_t run_for_library(int id, bool decodes, size_t parameters, const unsigned *parameter,
                              size_t bytes, size_t *room, void **data)
{
    static struct codec_state state;
    struct filter filter = {.id = id};
    for (; (size_t)filter.parameters < MIN(parameters, COUNT_OF(filter.parameter));
         filter.parameters++)
        filter.parameter[filter.parameters] = parameter[filter.parameters];
    codec *run = decodes ? codec_for(&filter) : codec_encoder_for(&filter);
    const size_t needed = decodes ? expected.room : codec_bound(&filter, bytes);
    struct coding work = {&state, &filter, *data, bytes, H5allocate_memory(needed, false),
                          needed, 0};
    const bool ok = work.to && run && run(&work) &&
                    (!decodes || id != expected.codec ||
                     (work.bytes >= expected.least && work.bytes <= expected.most));
    H5free_memory(ok ? *data : work.to);
    if (ok) {
        *data = work.to;
        *room = work.room;
    }
    return ok ? work.bytes : 0;
}

#define DEFINE_FILTER(name, id)                                                                    \
    static size_t name(unsigned flags, size_t parameters, const unsigned *parameter, size_t bytes, \
                       size_t *room, void **data)                                                  \
    {                                                                                              \
        return run_for_library(id, flags & H5Z_FLAG_REVERSE, parameters, parameter, bytes, room,   \
                               data);                                                              \
    }

DEFINE_FILTER(filter_lzf, FILTER_LZF)
DEFINE_FILTER(filter_blosc, FILTER_BLOSC)
DEFINE_FILTER(filter_lz4, FILTER_LZ4)
DEFINE_FILTER(filter_bitshuffle, FILTER_BITSHUFFLE)
DEFINE_FILTER(filter_zstd, FILTER_ZSTD)

/* A filter that is registered hides its plugin, so it must be able to do all that that does. */
void h5_filters_register(void)
{
    const struct {
        int id;
        H5Z_func_t run;
    } filters[] = {{FILTER_LZF, filter_lzf},
                   {FILTER_BLOSC, filter_blosc},
                   {FILTER_LZ4, filter_lz4},
                   {FILTER_BITSHUFFLE, filter_bitshuffle},
                   {FILTER_ZSTD, filter_zstd}};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (codec_is_complete(filters[i].id))
            H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, filters[i].id, true, true,
                                        codec_name(filters[i].id), NULL, NULL, filters[i].run});
}
