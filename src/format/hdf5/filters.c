#include "src/format/hdf5/filters.h"

#include "src/codec/codecs.h"
#include "src/core/memory.h"

#include <hdf5.h>

/* The library does not tell a filter how large a chunk is, nor check what it gets back. The size is
 * known for the codec that gives the elements: the first of the dataset's filters, unless it only
 * shuffles or adds a checksum. */
static _Thread_local struct {
    int codec;
    size_t least, most, room;
} expected;

void h5_filters_expect(const struct layout *layout)
{
    const size_t bytes = saturated_product(box_count(&layout->chunk), layout->stored_item_bytes);
    const struct filter *filter = layout->filter, *end = filter + layout->filters;
    h5_filters_lend(layout);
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

static struct own_filter {
    H5Z_func_t run;
    int id;
    bool is_lent;
} filters[] = {{filter_lzf, FILTER_LZF, false},
               {filter_blosc, FILTER_BLOSC, false},
               {filter_lz4, FILTER_LZ4, false},
               {filter_bitshuffle, FILTER_BITSHUFFLE, false},
               {filter_zstd, FILTER_ZSTD, false}};

/* A filter that is registered hides its plugin, so it must be able to do all that that does. */
static bool register_filter(const struct own_filter *own)
{
    return codec_is_complete(own->id) &&
           H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, own->id, true, true, codec_name(own->id),
                                       NULL, NULL, own->run}) >= 0;
}

void h5_filters_register(void)
{
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        register_filter(&filters[i]);
}

void h5_filters_lend(const struct layout *layout)
{
    for (struct own_filter *own = filters; own < filters + COUNT_OF(filters); own++)
        for (int i = 0; i < layout->filters; i++)
            if (layout->filter[i].id == own->id && H5Zfilter_avail(own->id) <= 0)
                own->is_lent = register_filter(own);
}

/* The library keeps a filter while a dataset that has it is open. */
void h5_filters_take_back(void)
{
    for (struct own_filter *own = filters; own < filters + COUNT_OF(filters); own++)
        own->is_lent = own->is_lent && H5Zunregister(own->id) < 0;
}
