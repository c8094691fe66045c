#include "src/format/hdf5/attributes.h"

#include "src/core/dtype.h"
#include "src/format/hdf5/library.h"
#include "src/format/hdf5/paths.h"
#include "src/format/hdf5/types.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

bool h5_read_attribute(struct variable *variable, struct attribute *attribute, struct error *error)
{
    hid_t id = H5Aopen(variable->handle, attribute->name, H5P_DEFAULT), type = H5Aget_type(id),
          space = H5Aget_space(id);
    attribute->shape = h5_shape(space);
    const uint64_t count = box_count(&attribute->shape);
    char *data = allocate(count, H5Tget_size(type) + !count);
    const bool is_read =
                   count == 0 || H5Aread(id, type, data) >= 0 || FAIL_H5(error, "cannot read it"),
               ok = is_read && h5_take_values(variable, type, data, H5Tget_size(type), count,
                                              &attribute->values, error);
    if (is_read && count > 0)
        H5Treclaim(type, space, H5P_DEFAULT, data);
    free(data);
    h5_close(space);
    h5_close(type);
    h5_close(id);
    return ok;
}

/* Has no values if it is absent or cannot be read. The caller frees them. The library's H5DS
 * readers trust these attributes' types and lengths, and crash on others. */
static struct values read_structural(struct variable *variable, const char *name)
{
    struct attribute attribute = {.name = (char *)name};
    struct error ignored;
    if (H5Aexists(variable->handle, name) > 0 && !h5_read_attribute(variable, &attribute, &ignored))
        values_free(&attribute.values);
    return attribute.values;
}

static bool text_starts_with(struct variable *variable, const char *name, const char *prefix)
{
    struct values values = read_structural(variable, name);
    char *text = values.kind == VALUES_STRINGS ? values_copy_text(&values, 0) : NULL;
    const bool starts = text && strncasecmp(text, prefix, strlen(prefix)) == 0;
    free(text);
    values_free(&values);
    return starts;
}

static herr_t add_name(hid_t object, const char *name, const H5A_info_t *info, void *names)
{
    (void)object, (void)info;
    text_list_add(names, "%s", name);
    return 0;
}

/* Files from before netCDF 4.4 show only by the fill value that their variables got. For integers
 * that takes dimensions too, since 65535 is also what detectors fill with. */
static bool is_netcdf(const struct variable *variable, const struct text_list *names)
{
    const struct layout *layout = &variable->layout;
    return ((const struct h5_file *)variable->file->handle)->is_netcdf ||
           text_list_has(names, "_Netcdf4Coordinates") || text_list_has(names, "_Netcdf4Dimid") ||
           (layout->numeric && layout->fill == dtype_default_fill(layout->type) &&
            (dtype_is_float(layout->type) || text_list_has(names, "DIMENSION_LIST")));
}

bool h5_list_attributes(struct variable *variable, struct error *error)
{
    static const char structural[] = "DIMENSION_LIST DIMENSION_LABELS REFERENCE_LIST _Netcdf4Dimid "
                                     "_Netcdf4Coordinates _NCProperties _nc3_strict";
    struct text_list names = {0};
    const bool ok =
        H5Aiterate2(variable->handle, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_name, &names) >= 0 ||
        FAIL_H5(error, "cannot list its attributes");
    variable->is_dimension = ok && variable->kind == VARIABLE_ARRAY &&
                             text_list_has(&names, "CLASS") &&
                             text_starts_with(variable, "CLASS", "DIMENSION_SCALE");
    variable->is_bare =
        variable->is_dimension && text_starts_with(variable, "NAME", BARE_DIMENSION);
    variable->is_netcdf = is_netcdf(variable, &names);
    for (size_t i = 0; i < names.count; i++)
        if (!text_has_word(structural, names.text[i]) &&
            !(variable->is_dimension && text_has_word("CLASS NAME", names.text[i])))
            variable_add_attribute(variable, names.text[i]);
    text_list_free(&names);
    return ok;
}

struct search {
    int number;
    const char *group;
    char *path;
};

static herr_t look_for_number(hid_t group, const char *name, const H5L_info_t *info, void *data)
{
    struct search *search = data;
    int number = -1;
    (void)info;
    hid_t attribute = H5Aopen_by_name(group, name, "_Netcdf4Dimid", H5P_DEFAULT, H5P_DEFAULT),
          space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) == 1 &&
        H5Aexists_by_name(group, name, "CLASS", H5P_DEFAULT) > 0 &&
        H5Aread(attribute, H5T_NATIVE_INT, &number) >= 0 && number == search->number)
        search->path = text_format("%s/%s", search->group, name);
    h5_close(space);
    h5_close(attribute);
    return search->path != NULL;
}

/* The path of the dimension that has netCDF's number, in the variable's group or one above it. */
static char *dimension_numbered(const struct variable *variable, int number)
{
    char *group = text_copy(variable->path);
    struct search search = {number, group, NULL};
    for (char *slash; !search.path && (slash = strrchr(group, '/'));) {
        *slash = '\0';
        H5Literate_by_name(variable->handle, *group ? group : "/", H5_INDEX_NAME, H5_ITER_INC, NULL,
                           look_for_number, &search, H5P_DEFAULT);
    }
    free(group);
    return search.path;
}

/* A variable that has the name of its first dimension is that dimension's scale, even if it has
 * more axes. Scales cannot be attached to a scale, so netCDF lists the numbers of the others. */
void h5_name_axes(struct variable *variable)
{
    const uint64_t ndim = variable->layout.shape.ndim;
    struct values scales = read_structural(variable, "DIMENSION_LIST"),
                  labels = read_structural(variable, "DIMENSION_LABELS"),
                  numbers = variable->is_dimension && ndim > 1
                                ? read_structural(variable, "_Netcdf4Coordinates")
                                : (struct values){0};
    for (uint64_t d = 0; d < ndim; d++) {
        struct variable_axis *axis = &variable->axis[d];
        if (d > 0 && numbers.kind == VALUES_NUMBERS && d < numbers.count)
            axis->dimension_path = dimension_numbered(variable, (int)values_number(&numbers, d));
        else if (scales.kind == VALUES_LISTS && scales.part->kind == VALUES_REFERENCES &&
                 d < scales.count && scales.end[d] > values_start(&scales, d))
            axis->dimension_path = values_copy_text(scales.part, values_start(&scales, d));
        axis->label = labels.kind == VALUES_STRINGS ? values_copy_text(&labels, d) : NULL;
    }
    values_free(&scales);
    values_free(&labels);
    values_free(&numbers);
}

/* A scale lists the variables that use it, each with its axis. */
uint64_t h5_dimension_length(struct variable *dimension)
{
    if (!dimension->is_netcdf)
        return 0;
    struct values users = read_structural(dimension, "REFERENCE_LIST");
    uint64_t longest = *dimension->layout.shape.size;
    const bool are_listed = users.parts == 2 && users.part[0].kind == VALUES_REFERENCES &&
                            users.part[1].kind == VALUES_NUMBERS;
    for (uint64_t i = 0; are_listed && i < users.count; i++) {
        char *path = values_copy_text(&users.part[0], i);
        hid_t user = path ? H5Dopen2(dimension->handle, path, H5P_DEFAULT) : H5I_INVALID_HID,
              space = H5Dget_space(user);
        const struct box shape = h5_shape(space);
        const long double axis = values_number(&users.part[1], i);
        if (axis >= 0 && axis < shape.ndim)
            longest = MAX(longest, shape.size[(int)axis]);
        h5_close(space);
        h5_close(user);
        free(path);
    }
    values_free(&users);
    return longest;
}
