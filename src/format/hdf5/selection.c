#include "src/format/hdf5/selection.h"

#include "src/format/hdf5/elements.h"
#include "src/format/hdf5/hdf5.h"
#include "src/format/hdf5/library.h"

void selections_begin(void)
{
    h5_lock();
}

void selections_end(void)
{
    h5_unlock();
}

selection selection_of_box(const struct box *outer, const struct box *part)
{
    return h5_space(outer, part);
}

void selection_close(selection elements)
{
    h5_close(elements);
}

uint64_t selection_count(selection elements)
{
    return H5Sget_select_npoints(elements);
}

bool selection_follow(const struct mapping *mapping, selection wanted, selection in_memory,
                      selection *from, selection *to, struct error *error)
{
    *from = H5Sselect_project_intersection(mapping->in_array, mapping->in_source, wanted);
    *to = *from < 0 ? *from : H5Sselect_project_intersection(wanted, in_memory, mapping->in_array);
    return *to >= 0 || FAIL_H5(error, "cannot follow its mapping to %s", mapping->file);
}

bool selection_fill(enum dtype type, uint64_t bits, selection elements, void *data,
                    struct error *error)
{
    uint64_t element;
    element_store(type, bits, &element, 0);
    return H5Dfill(&element, h5_native(type), data, h5_native(type), elements) >= 0 ||
           FAIL_H5(error, "cannot fill in what was never written");
}

bool selection_read(const struct variable *source, enum dtype type, selection from, selection to,
                    void *data, struct error *error)
{
    return source->file->format == &format_hdf5
               ? h5_read_selection(source, type, from, to, data, error)
               : FAIL(error, "a file that is not HDF5 can be the source of a virtual dataset only "
                             "in boxes");
}
