#include "src/storage/coordinates.h"

#include "src/storage/attribute.h"
#include "src/storage/dimensions.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdlib.h>

struct copier {
    const struct input *input;
    hid_t group; /* of the output */
    axis_mask reduced;
    const hid_t *result;
    int results;
    char *name[MAX_NDIM];  /* of each axis of the input that remains, if it has one */
    hid_t scale[MAX_NDIM]; /* its dimension in the output, if that was made */
    struct error *error;
};

/* Leaves out what belongs to the old file's structure, or names variables that stay behind. */
static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *to)
{
    static const char *const skipped[] = {"CLASS",
                                          "NAME",
                                          "_Netcdf4Dimid",
                                          "_Netcdf4Coordinates",
                                          "DIMENSION_LABELS",
                                          "bounds",
                                          "climatology",
                                          "coordinates",
                                          "formula_terms",
                                          "ancillary_variables",
                                          "cell_measures",
                                          "grid_mapping",
                                          "geometry",
                                          "nodes",
                                          "edges"};
    (void)info;
    for (size_t i = 0; i < COUNT_OF(skipped); i++)
        if (strcmp(name, skipped[i]) == 0)
            return 0;
    return attribute_copy(from, name, *(hid_t *)to) ? 0 : -1;
}

/* In pieces, since a coordinate can be as large as the data. */
static bool copy_elements(hid_t from, const struct layout *layout, const struct box *part,
                          hid_t type, hid_t to, struct error *error)
{
    struct grid grid = layout_pieces(layout, part);
    void *data = allocate(box_count(&grid.first), H5Tget_size(type));
    bool ok = true;
    for (uint64_t i = 0; ok && i < grid.count; i++) {
        struct box piece = grid_box(&grid, i);
        hid_t source = h5_space(&layout->shape, &piece), target = h5_space(part, &piece);
        hid_t memory = h5_space(&piece, &piece);
        ok = H5Dread(from, type, memory, source, H5P_DEFAULT, data) >= 0 &&
             H5Dwrite(to, type, memory, target, H5P_DEFAULT, data) >= 0 &&
             H5Treclaim(type, memory, H5P_DEFAULT, data) >= 0;
        if (!ok)
            h5_take_reason(error);
        h5_close(memory);
        h5_close(target);
        h5_close(source);
    }
    free(data);
    return ok;
}

static hid_t create_variable(hid_t group, const char *name, hid_t type, const struct box *part)
{
    hid_t space = h5_space(part, part), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    hid_t variable = H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    h5_close(creation);
    h5_close(space);
    return variable;
}

/* False if `part` is not all there, or the type is not one for coordinates. */
static bool can_copy(hid_t variable, const struct box *part, struct layout *layout)
{
    struct error ignored;
    bool can = layout_read(variable, layout, &ignored) && layout->shape.ndim == part->ndim &&
               (layout->numeric || strcmp(layout->type_name, "string") == 0);
    for (int d = 0; can && d < part->ndim; d++)
        can = part->start[d] + part->size[d] <= layout->shape.size[d];
    return can;
}

static bool copy_variable(const struct copier *copier, hid_t from, const struct layout *layout,
                          const struct box *part, const char *name, hid_t *to)
{
    hid_t stored = H5Dget_type(from), type = H5Tcopy(stored);
    *to = create_variable(copier->group, name, type, part);
    bool ok = (*to >= 0 || FAIL(copier->error, "it cannot be created")) &&
              copy_elements(from, layout, part, type, *to, copier->error) &&
              (H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, to) >= 0 ||
               FAIL_H5(copier->error, "its attributes"));
    h5_close(type);
    h5_close(stored);
    return ok || FAIL_WITHIN(copier->error, "cannot copy the coordinate %s from %s", name,
                             copier->input->name.file);
}

static bool is_free(const struct copier *copier, const char *name)
{
    return *name && !strchr(name, '/') && H5Lexists(copier->group, name, H5P_DEFAULT) == 0;
}

/* A dimension that serves two axes is shared if the slice cuts them alike. Otherwise, and where the
 * result has taken its name, the dimension is renamed with its axis, as in "x_1". */
static bool make_dimension(struct copier *copier, int axis)
{
    const struct box flat = box_flatten(&copier->input->region, copier->reduced), *region = &flat;
    const bool reduced = axis_in(copier->reduced, axis);
    const struct box part = {1, {region->start[axis]}, {region->size[axis]}};
    hid_t *scale = &copier->scale[axis];
    for (int d = 0; d < axis; d++) {
        if (copier->scale[d] > 0 && axis_in(copier->reduced, d) == reduced &&
            strcmp(copier->name[d], copier->name[axis]) == 0 && region->start[d] == *part.start &&
            region->size[d] == *part.size) {
            *scale = copier->scale[d];
            return H5Iinc_ref(*scale) >= 0;
        }
    }
    char *name = is_free(copier, copier->name[axis])
                     ? text_format("%s", copier->name[axis])
                     : text_format("%s_%d", copier->name[axis], axis);
    char *bare = text_format("%s%10" PRIu64, BARE_DIMENSION, *part.size);
    hid_t source = dimensions_scale(copier->input->dataset.id, axis);
    struct layout layout;
    bool has_values =
        !reduced && source >= 0 && !dimensions_is_bare(source) && can_copy(source, &part, &layout);
    bool ok = true;
    if (is_free(copier, name)) {
        if (has_values)
            ok = copy_variable(copier, source, &layout, &part, name, scale);
        else
            *scale = create_variable(copier->group, name, H5T_IEEE_F32BE, &part);
        ok = ok && (H5DSset_scale(*scale, has_values ? name : bare) >= 0 ||
                    FAIL_H5(copier->error, "cannot write the dimension %s", name));
    }
    h5_close(source);
    free(bare);
    free(name);
    return ok;
}

static bool attach(const struct copier *copier, hid_t variable, int position, int axis)
{
    return H5DSattach_scale(variable, copier->scale[axis], position) >= 0 ||
           FAIL_H5(copier->error, "cannot attach the dimension %s", copier->name[axis]);
}

/* Finds the input's axis for each axis of an auxiliary coordinate. False if one does not remain. */
static bool match_axes(const struct copier *copier, hid_t variable, int *axis, struct box *part)
{
    const struct box *region = &copier->input->region;
    hid_t space = H5Dget_space(variable);
    bool matched = true;
    *part = h5_shape(space);
    h5_close(space);
    for (int d = 0; matched && d < part->ndim; d++) {
        char *name = dimensions_name(variable, d, NULL);
        matched = false;
        for (int a = 0; name && a < region->ndim && !matched; a++) {
            matched = copier->scale[a] > 0 && !axis_in(copier->reduced, a) &&
                      strcmp(copier->name[a], name) == 0;
            axis[d] = a;
            part->start[d] = region->start[a];
            part->size[d] = region->size[a];
        }
        free(name);
    }
    return matched;
}

static bool names_a_result(const struct copier *copier, const char *name)
{
    bool found = false;
    for (int i = 0; i < copier->results; i++) {
        char *path = h5_name(H5Iget_name, copier->result[i]);
        found |= strcmp(basename(path), name) == 0;
        free(path);
    }
    return found;
}

static bool copy_auxiliary(const struct copier *copier, const char *name, bool *kept)
{
    char *own_path = h5_name(H5Iget_name, copier->input->dataset.id);
    char *path = text_format("%.*s%s", (int)(basename(own_path) - own_path), own_path, name);
    hid_t source = H5Dopen2(copier->input->dataset.id, path, H5P_DEFAULT), copy = H5I_INVALID_HID;
    int axis[MAX_NDIM] = {0};
    struct box part;
    struct layout layout;
    *kept = source >= 0 && !names_a_result(copier, name) &&
            match_axes(copier, source, axis, &part) && can_copy(source, &part, &layout);
    /* A name that is taken is a dimension's, or that of a variable that was listed twice. */
    bool wanted = *kept && is_free(copier, name);
    bool ok = !wanted || copy_variable(copier, source, &layout, &part, name, &copy);
    for (int d = 0; ok && wanted && d < part.ndim; d++)
        ok = attach(copier, copy, d, axis[d]);
    h5_close(copy);
    h5_close(source);
    free(path);
    free(own_path);
    return ok;
}

/* The variables that an attribute lists. A word with a colon, as in "crs: lat lon", is a grid
 * mapping for the coordinates after it, and stays only if one of them does. */
static bool copy_auxiliaries(const struct copier *copier, const char *attribute)
{
    char *list = attribute_text(copier->input->dataset.id, attribute), kept[4096] = "";
    char *mapping = NULL; /* until it has been copied */
    bool ok = true, copied, has_mapping = true;
    for (char *rest = list; ok && rest;) {
        size_t length = strcspn(rest, " :");
        bool is_mapping = rest[length] == ':';
        char *name = strsep(&rest, " :");
        if (is_mapping) {
            mapping = name;
            continue;
        }
        ok = copy_auxiliary(copier, name, &copied);
        if (ok && copied && mapping) {
            ok = copy_auxiliary(copier, mapping, &has_mapping);
            if (has_mapping)
                text_append(kept, sizeof kept, "%s%s:", *kept ? " " : "", mapping);
            mapping = NULL;
        }
        if (copied && has_mapping)
            text_append(kept, sizeof kept, "%s%s", *kept ? " " : "", name);
    }
    free(list);
    for (int i = 0; ok && *kept && i < copier->results; i++)
        ok = attribute_put_text(copier->result[i], attribute, kept) ||
             FAIL_H5(copier->error, "cannot write its attributes");
    return ok;
}

bool coordinates_copy(const struct input *input, axis_mask reduced, axis_mask dropped,
                      const hid_t *results, int count, struct error *error)
{
    char *path = h5_name(H5Iget_name, results[0]);
    char *folder = text_format("%.*s", (int)(basename(path) - path), path);
    struct copier copier = {.input = input,
                            .group = H5Gopen2(results[0], folder, H5P_DEFAULT),
                            .reduced = reduced,
                            .result = results,
                            .results = count,
                            .error = error};
    const int ndim = input->region.ndim;
    bool named = false, ok = true;
    for (int d = 0; d < ndim; d++) {
        copier.name[d] = axis_in(dropped, d) ? NULL : dimensions_name(input->dataset.id, d, NULL);
        named |= copier.name[d] != NULL;
    }
    /* netCDF cannot open a variable that has dimensions for only some of its axes. */
    for (int d = 0, position = 0; ok && named && d < ndim; d++) {
        if (axis_in(dropped, d))
            continue;
        if (!copier.name[d] || strchr(copier.name[d], '/')) {
            free(copier.name[d]);
            copier.name[d] = text_format("dim_%d", d);
        }
        ok = make_dimension(&copier, d);
        for (int i = 0; ok && copier.scale[d] > 0 && i < count; i++)
            ok = attach(&copier, results[i], position, d);
        position++;
    }
    ok =
        ok && copy_auxiliaries(&copier, "coordinates") && copy_auxiliaries(&copier, "grid_mapping");
    h5_close(copier.group);
    free(folder);
    free(path);
    for (int d = 0; d < ndim; d++) {
        h5_close(copier.scale[d]);
        free(copier.name[d]);
    }
    return ok;
}
