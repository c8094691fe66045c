#include "src/storage/dimensions.h"

#include "src/core/memory.h"
#include "src/storage/attribute.h"
#include "src/storage/nexus.h"

#include <stdlib.h>
#include <sys/param.h>

bool dimensions_is_scale(hid_t dataset)
{
    return attribute_starts_with(dataset, "CLASS", "DIMENSION_SCALE");
}

bool dimensions_is_bare(hid_t dataset)
{
    return attribute_starts_with(dataset, "NAME", BARE_DIMENSION);
}

/* The scale with netCDF's number for a dimension, in a group or one above it. */
static hid_t scale_numbered(hid_t dataset, long double number)
{
    char *group = h5_name(H5Iget_name, dataset);
    hid_t found = H5I_INVALID_HID;
    for (char *slash; found < 0 && (slash = strrchr(group, '/'));) {
        struct text_list names = {0};
        *slash = '\0';
        h5_list_links(dataset, *group ? group : "/", &names);
        for (size_t i = 0; found < 0 && i < names.count; i++) {
            char *path = text_format("%s/%s", group, names.text[i]);
            hid_t object = H5Oopen(dataset, path, H5P_DEFAULT);
            struct attribute_numbers own;
            if (object >= 0 && dimensions_is_scale(object) &&
                attribute_numbers(object, "_Netcdf4Dimid", &own) && own.count == 1 &&
                *own.value == number)
                found = object;
            else
                h5_close(object);
            free(path);
        }
        text_list_free(&names);
    }
    free(group);
    return found;
}

/* The library's H5DS readers trust these attributes' types and lengths, and crash on others.
 *
 * A variable that has the name of its first dimension is that dimension's scale, even if it has
 * more. Scales cannot be attached to a scale, so netCDF lists the numbers of the others. */
hid_t dimensions_scale(hid_t dataset, int axis)
{
    struct attribute_numbers numbers;
    if (!dimensions_is_scale(dataset))
        return H5Aexists(dataset, "DIMENSION_LIST") > 0
                   ? attribute_referent(dataset, "DIMENSION_LIST", axis)
                   : nexus_axis(dataset, axis);
    if (axis > 0)
        return attribute_numbers(dataset, "_Netcdf4Coordinates", &numbers) &&
                       axis < numbers.count && numbers.count <= MAX_MARKERS
                   ? scale_numbered(dataset, numbers.value[axis])
                   : attribute_referent(dataset, "DIMENSION_LIST", axis);
    H5Iinc_ref(dataset);
    return dataset;
}

static char *unless_empty(char *text)
{
    if (text && *text)
        return text;
    free(text);
    return NULL;
}

char *dimensions_label(hid_t dataset, int axis)
{
    return unless_empty(attribute_text_at(dataset, "DIMENSION_LABELS", axis));
}

struct object_name {
    hobj_ref_t address;
    size_t order; /* of several links to one object, the first gives the name */
    char *path;
};

static int by_address(const void *a, const void *b)
{
    const struct object_name *x = a, *y = b;
    return (x->address > y->address) - (x->address < y->address);
}

static int by_address_and_order(const void *a, const void *b)
{
    const struct object_name *x = a, *y = b;
    return x->address != y->address ? by_address(a, b)
                                    : (x->order > y->order) - (x->order < y->order);
}

static herr_t list_object(hid_t root, const char *path, const H5L_info_t *info, void *data)
{
    struct object_names *names = data;
    struct object_name entry = {.order = names->count};
    if (info->type == H5L_TYPE_HARD && H5Rcreate(&entry.address, root, path, H5R_OBJECT, -1) >= 0) {
        entry.path = text_format("%s", path);
        names->entry = array_with_room(names->entry, names->count, sizeof entry);
        names->entry[names->count++] = entry;
    }
    return 0;
}

char *object_names_find(struct object_names *names, hid_t object)
{
    struct object_name wanted = {0};
    const struct object_name *found = NULL;
    if (names && !names->listed) {
        H5Lvisit(names->file, H5_INDEX_NAME, H5_ITER_INC, list_object, names);
        if (names->count > 0)
            qsort(names->entry, names->count, sizeof wanted, by_address_and_order);
        names->listed = true;
    }
    if (names && names->count > 0 && H5Rcreate(&wanted.address, object, ".", H5R_OBJECT, -1) >= 0)
        found = bsearch(&wanted, names->entry, names->count, sizeof wanted, by_address);
    while (found && found > names->entry && found[-1].address == wanted.address)
        found--;
    return found ? text_format("%s", found->path) : h5_name(H5Iget_name, object);
}

void object_names_free(struct object_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->entry[i].path);
    free(names->entry);
}

char *dimensions_name(hid_t dataset, int axis, struct object_names *names)
{
    hid_t scale = dimensions_scale(dataset, axis);
    if (scale < 0)
        return dimensions_label(dataset, axis);
    char *path = object_names_find(scale == dataset ? NULL : names, scale);
    char *name = text_format("%s", basename(path));
    free(path);
    h5_close(scale);
    return unless_empty(name);
}

static uint64_t length_along(hid_t dataset, int axis)
{
    hid_t space = H5Dget_space(dataset);
    const struct box shape = h5_shape(space);
    h5_close(space);
    return axis >= 0 && axis < shape.ndim ? shape.size[axis] : 0;
}

/* A scale lists the variables that use it. */
static uint64_t longest_user(hid_t scale)
{
    struct user {
        hobj_ref_t dataset;
        int axis;
    };
    hid_t attribute = H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT),
          space = H5Aget_space(attribute);
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct user));
    const struct box shape = h5_shape(space);
    struct user *users = allocate(box_count(&shape) + 1, sizeof *users);
    uint64_t longest = 0;
    H5Tinsert(type, "dataset", offsetof(struct user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(struct user, axis), H5T_NATIVE_INT);
    const uint64_t count = H5Aread(attribute, type, users) >= 0 ? box_count(&shape) : 0;
    for (uint64_t i = 0; i < count; i++) {
        hid_t user = H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &users[i].dataset);
        const uint64_t length = length_along(user, users[i].axis);
        longest = MAX(longest, length);
        h5_close(user);
    }
    free(users);
    h5_close(type);
    h5_close(space);
    h5_close(attribute);
    return longest;
}

uint64_t dimensions_length(hid_t dataset, int axis)
{
    hid_t scale = dimensions_scale(dataset, axis);
    const bool is_netcdf =
        scale >= 0 && (H5Aexists(scale, "_Netcdf4Dimid") > 0 ||
                       H5Aexists_by_name(scale, "/", "_NCProperties", H5P_DEFAULT) > 0);
    const uint64_t own = is_netcdf ? length_along(scale, 0) : 0,
                   used = is_netcdf ? longest_user(scale) : 0;
    h5_close(scale);
    return MAX(own, used);
}
