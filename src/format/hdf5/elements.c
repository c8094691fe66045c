#include "src/codec/codecs.h"

#include "src/format/hdf5/elements.h"
#include "src/format/hdf5/filters.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/types.h"

#include <stdlib.h>

static bool explain_failed_read(const struct layout *layout, struct error *error)
{
    h5_take_reason(error);
    for (int i = 0; i < layout->filters; i++) {
        const struct filter *filter = &layout->filter[i];
        const char *package = codec_plugin_package(filter->id);
        if (H5Zfilter_avail(filter->id) <= 0)
            return FAIL(error,
                        "it needs the filter %s (number %d), which is not installed; install its "
                        "plugin, as from %s%s, and name the folder in HDF5_PLUGIN_PATH",
                        filter->name, filter->id, package ? "Debian's " : "PyPI's hdf5plugin",
                        package ? package : "");
    }
    return FAIL_WITHIN(error, "it is corrupt or cannot be read");
}

static bool call_library(const struct variable *variable, hid_t type, hid_t in_file,
                         hid_t in_memory, void *data, struct error *error)
{
    h5_filters_expect(&variable->layout);
    return H5Dread(variable->handle, type, in_memory, in_file, H5P_DEFAULT, data) >= 0 ||
           explain_failed_read(&variable->layout, error);
}

bool h5_read_selection(const struct variable *variable, enum dtype type, hid_t in_file,
                       hid_t in_memory, void *data, struct error *error)
{
    const struct layout *layout = &variable->layout;
    hid_t memory_type = h5_memory_type(
        variable, layout->is_text
                      ? h5_stored_type(variable)
                      : H5Tcopy(layout->is_bitfield && dtype_size(type) == 1 ? H5T_NATIVE_B8
                                                                             : h5_native(type)));
    const bool ok = call_library(variable, memory_type, in_file, in_memory, data, error);
    h5_close(memory_type);
    return ok;
}

bool h5_read_box(const struct variable *variable, enum dtype type, const struct box *box,
                 const struct box *outer, void *data, struct error *error)
{
    h5_lock();
    hid_t in_file = h5_space(&variable->layout.shape, box), in_memory = h5_space(outer, box);
    const bool ok = h5_read_selection(variable, type, in_file, in_memory, data, error);
    h5_close(in_memory);
    h5_close(in_file);
    h5_unlock();
    return ok;
}

bool h5_read_values(struct variable *variable, const struct box *box, struct values *values,
                    struct error *error)
{
    const uint64_t count = box_count(box);
    hid_t type = h5_stored_type(variable), memory_type = h5_memory_type(variable, H5Tcopy(type)),
          in_file = h5_space(count > 0 ? &variable->layout.shape : box, box),
          in_memory = h5_space(box, box);
    char *data = allocate(count, H5Tget_size(type));
    const bool ok =
        (count == 0 || variable->layout.storage != STORAGE_VIRTUAL ||
         FAIL(error, "cudist reads only numbers from a virtual dataset")) &&
        (count == 0 || call_library(variable, memory_type, in_file, in_memory, data, error)) &&
        h5_take_values(variable, type, data, H5Tget_size(type), count, values, error);
    if (count > 0)
        H5Treclaim(memory_type, in_memory, H5P_DEFAULT, data);
    free(data);
    h5_close(in_memory);
    h5_close(in_file);
    h5_close(memory_type);
    h5_close(type);
    return ok;
}
