#include "src/format/hdf5/pointers.h"

#include "src/format/file.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/paths.h"

#include <string.h>

const char *h5_copy_at(const struct map *paths, const struct variable *near, uint64_t address)
{
    return map_get(paths,
                   variable_identity(&(struct variable){near->file, .address = address}).text);
}

static void redirect_object(const struct redirection *own, char *at)
{
    hobj_ref_t reference;
    memcpy(&reference, at, sizeof reference);
    const char *path = h5_copy_at(own->paths, own->owner, reference);
    reference = 0;
    if (path)
        H5Rcreate(&reference, own->new_file, path, H5R_OBJECT, -1);
    memcpy(at, &reference, sizeof reference);
}

static bool redirect_region(const struct redirection *own, char *at, struct error *error)
{
    hdset_reg_ref_t reference = {0};
    hid_t target = H5Rdereference2(own->owner->handle, H5P_DEFAULT, H5R_DATASET_REGION, at),
          region = target < 0 ? H5I_INVALID_HID
                              : H5Rget_region(own->owner->handle, H5R_DATASET_REGION, at);
    const char *path = region < 0 ? NULL : h5_copy_at(own->paths, own->owner, h5_address(target));
    const bool ok =
        !path ||
        (own->refuses_regions
             ? FAIL(error, "it refers to a region of %s, which a selection or a series would move",
                    path)
             : H5Rcreate(&reference, own->new_file, path, H5R_DATASET_REGION, region) >= 0 ||
                   FAIL_H5(error, "cannot write a reference"));
    memcpy(at, &reference, sizeof reference);
    h5_close(region);
    h5_close(target);
    return ok;
}

static bool redirect_all(const struct redirection *own, hid_t type, char *data, size_t stride,
                         uint64_t count, struct error *error);

/* In one field of a compound, or in the items of an array or a list. */
static bool redirect_within(const struct redirection *own, hid_t type, int field, char *data,
                            size_t stride, uint64_t count, struct error *error)
{
    const H5T_class_t class = H5Tget_class(type);
    hid_t part = class == H5T_COMPOUND ? H5Tget_member_type(type, field) : H5Tget_super(type);
    const size_t bytes = H5Tget_size(part);
    bool ok =
        class != H5T_COMPOUND ||
        redirect_all(own, part, data + H5Tget_member_offset(type, field), stride, count, error);
    for (uint64_t i = 0; ok && class != H5T_COMPOUND && i < count; i++) {
        hvl_t items = {H5Tget_size(type) / bytes, data + i * stride};
        if (class == H5T_VLEN)
            memcpy(&items, data + i * stride, sizeof items);
        ok = redirect_all(own, part, items.p, bytes, items.len, error);
    }
    h5_close(part);
    return ok;
}

static bool redirect_all(const struct redirection *own, hid_t type, char *data, size_t stride,
                         uint64_t count, struct error *error)
{
    const H5T_class_t class = H5Tget_class(type);
    bool ok = true;
    if (count == 0 || H5Tdetect_class(type, H5T_REFERENCE) <= 0)
        return true;
    if (class != H5T_REFERENCE) {
        for (int i = 0; ok && i < (class == H5T_COMPOUND ? H5Tget_nmembers(type) : 1); i++)
            ok = redirect_within(own, type, i, data, stride, count, error);
        return ok;
    }
    const bool to_objects = H5Tequal(type, H5T_STD_REF_OBJ) > 0;
    if (!to_objects && H5Tequal(type, H5T_STD_REF_DSETREG) <= 0)
        return FAIL(
            error,
            "it has references of the kind that came with HDF5 1.12, which cudist cannot copy");
    for (uint64_t i = 0; ok && i < count; i++) {
        if (to_objects)
            redirect_object(own, data + i * stride);
        else
            ok = redirect_region(own, data + i * stride, error);
    }
    return ok;
}

bool h5_redirect(const struct redirection *redirection, hid_t type, void *data, uint64_t count,
                 struct error *error)
{
    return redirect_all(redirection, type, data, H5Tget_size(type), count, error);
}
