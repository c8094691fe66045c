#include "src/format/hdf5/storage.h"

#include "src/codec/codecs.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/types.h"

#include <stdio.h>

static void name_filter(struct filter *filter)
{
    if (codec_name(filter->id))
        snprintf(filter->name, sizeof filter->name, "%s", codec_name(filter->id));
    if (!*filter->name)
        snprintf(filter->name, sizeof filter->name, "%d", filter->id);
}

static bool read_chunking(hid_t creation, hid_t space, struct layout *layout)
{
    hsize_t size[MAX_NDIM], most[MAX_NDIM];
    unsigned options = 0;
    layout->chunk.ndim = H5Pget_chunk(creation, MAX_NDIM, size);
    layout->filters = H5Pget_nfilters(creation);
    if (layout->chunk.ndim != layout->shape.ndim || layout->filters < 0 ||
        layout->filters > MAX_FILTERS || H5Pget_chunk_opts(creation, &options) < 0 ||
        H5Sget_simple_extent_dims(space, NULL, most) != layout->chunk.ndim)
        return false;
    for (int d = 0; d < layout->chunk.ndim; d++) {
        layout->chunk.size[d] = size[d];
        layout->unlimited |= (axis_mask)(most[d] == H5S_UNLIMITED) << d;
    }
    layout->raw_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    for (int i = 0; i < layout->filters; i++) {
        struct filter *filter = &layout->filter[i];
        size_t parameters = COUNT_OF(filter->parameter);
        unsigned flags;
        filter->id = H5Pget_filter2(creation, i, &flags, &parameters, filter->parameter,
                                    sizeof filter->name, filter->name, NULL);
        filter->parameters = (int)MIN(parameters, COUNT_OF(filter->parameter));
        name_filter(filter);
    }
    return box_count(&layout->chunk) > 0;
}

static enum storage read_storage(hid_t creation)
{
    switch (H5Pget_layout(creation)) {
    case H5D_CONTIGUOUS:
        return H5Pget_external_count(creation) > 0 ? STORAGE_EXTERNAL : STORAGE_CONTIGUOUS;
    case H5D_CHUNKED:
        return STORAGE_CHUNKED;
    case H5D_VIRTUAL:
        return STORAGE_VIRTUAL;
    default:
        return STORAGE_COMPACT;
    }
}

static void read_fill(hid_t creation, struct layout *layout)
{
    H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
    H5D_fill_value_t value = H5D_FILL_VALUE_DEFAULT;
    uint64_t fill = 0;
    H5Pget_fill_time(creation, &time);
    H5Pfill_value_defined(creation, &value);
    layout->no_fill = time == H5D_FILL_TIME_NEVER || value == H5D_FILL_VALUE_UNDEFINED;
    if (layout->numeric && value == H5D_FILL_VALUE_USER_DEFINED &&
        H5Pget_fill_value(creation, h5_native(layout->type), &fill) >= 0)
        layout->fill = element_load(layout->type, &fill, 0);
}

static void locate_contiguous(hid_t dataset, struct layout *layout)
{
    const uint64_t bytes = layout_bytes(layout, &layout->shape),
                   stored = H5Dget_storage_size(dataset), offset = H5Dget_offset(dataset);
    layout->is_unwritten = stored == 0;
    if (stored == bytes && offset < INT64_MAX - bytes)
        layout->offset = offset;
}

/* For a virtual dataset without limit, H5Dget_space would open every source and keep it open. A
 * mapping has the shape that was stored. */
static hid_t stored_space(hid_t dataset, hid_t creation)
{
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &mappings);
    return mappings > 0 ? H5Pget_virtual_vspace(creation, 0) : H5Dget_space(dataset);
}

static bool read_type(struct variable *variable, hid_t whole, struct error *error)
{
    char names[1024] = "";
    for (int i = 0; H5Tget_class(whole) == H5T_COMPOUND && i < H5Tget_nmembers(whole); i++) {
        char *name = H5Tget_member_name(whole, i);
        text_list_add(&variable->fields, "%s", name ? name : "?");
        H5free_memory(name);
    }
    text_append_list(names, sizeof names, &variable->fields, SIZE_MAX);
    if (variable->field && !text_list_has(&variable->fields, variable->field))
        return *names
                   ? FAIL(error, "it has no such field; name a numeric field as DATASET.FIELD: %s",
                          names)
                   : FAIL(error, "its type is not compound, so it has no field %s",
                          variable->field);
    hid_t type = h5_stored_type(variable);
    h5_describe_type(type, &variable->layout);
    variable->layout.standard_type &= !variable->field;
    variable->layout.stored_item_bytes = H5Tget_size(whole);
    variable->layout.has_pointers = h5_has_pointers(whole);
    variable->definition = variable->layout.is_enumeration ? h5_type_definition(type) : NULL;
    h5_close(type);
    return true;
}

bool h5_read_layout(struct variable *variable, struct error *error)
{
    struct layout *layout = &variable->layout;
    hid_t dataset = variable->handle, type = H5Dget_type(dataset),
          creation = H5Dget_create_plist(dataset), space = stored_space(dataset, creation);
    *layout =
        (struct layout){h5_shape(space), .storage = read_storage(creation), .offset = NO_OFFSET};
    const bool ok =
        ((type >= 0 && space >= 0 && creation >= 0 &&
          (layout->storage != STORAGE_CHUNKED || read_chunking(creation, space, layout))) ||
         FAIL_H5(error, "its description is damaged")) &&
        read_type(variable, type, error);
    if (ok)
        read_fill(creation, layout);
    if (ok && layout->storage == STORAGE_CONTIGUOUS)
        locate_contiguous(dataset, layout);
    h5_close(creation);
    h5_close(space);
    h5_close(type);
    return ok;
}
