#include "src/write/dimensions.h"

#include "src/cf/date_keys.h"
#include "src/format/file.h"
#include "src/write/copier.h"
#include "src/write/references.h"

#include <stdlib.h>
#include <sys/param.h>

static struct seen seen_along(const struct provenance_axis *axis)
{
    return (struct seen){axis->input, axis->view};
}

/* Null after a failure. */
static struct new_variable *write_values(const struct copier *copier, const char *name,
                                         struct layout layout, bool unlimited, const void *values)
{
    struct new_variable *variable = copier_create(copier, name, layout, unlimited);
    return variable && new_variable_write(variable, &layout.shape, values, copier->error) ? variable
                                                                                          : NULL;
}

/* Gives a coordinate its pairs of bounds, under one of its attributes, unless their name is taken.
 */
static bool write_bounds(const struct copier *copier, const char *attribute, const char *name,
                         bool unlimited, const double *values, struct new_variable *coordinate)
{
    struct box shape = coordinate->shape;
    if (!copier_name_is_free(copier, name))
        return true;
    shape.size[shape.ndim++] = 2;
    struct new_variable *bounds =
        write_values(copier, name, layout_of_numbers(DTYPE_FLOAT64, &shape), unlimited, values);
    if (bounds && shape.ndim > 1)
        new_variable_attach(bounds, 0, coordinate);
    return bounds && copier_attach_named(copier, bounds, shape.ndim - 1, "bnds") &&
           new_attribute_text(coordinate, attribute, name, copier->error);
}

static bool write_time_bounds(const struct copier *copier, int d, struct new_variable *time)
{
    const struct provenance_axis *axis = &copier->provenance->axis[d];
    const struct times *times = axis->coordinate.times;
    const char *old = times->is_text ? NULL : times->bounds_path;
    char *name = old ? text_copy(basename(old)) : text_format("%s_bnds", axis->name);
    const bool ok =
        write_bounds(copier, times->is_climatology && times->has_bounds ? "climatology" : "bounds",
                     name, axis_in(copier->unlimited, d), axis->coordinate.bounds, time);
    free(name);
    return ok;
}

static bool describe_times(const struct provenance_axis *axis, struct new_variable *variable,
                           struct error *error)
{
    const struct times *times = axis->coordinate.times;
    if (!times->is_text)
        return copier_copy_attributes(file_keep(axis->input->variable->file, times->path), variable,
                                      STORAGE_ATTRIBUTES, error);
    return new_attribute_text(variable, "units", times->units, error) &&
           new_attribute_text(variable, "calendar",
                              times->clock.has_dates ? calendar_name(times->clock.calendar)
                                                     : times->calendar,
                              error);
}

/* For an axis that has one. Null after a failure. */
static struct new_variable *write_new_coordinate(const struct copier *copier, int d,
                                                 const char *name)
{
    const struct provenance_axis *axis = &copier->provenance->axis[d];
    const struct new_coordinate *made = &axis->coordinate;
    const struct box shape = {!axis->dropped, {0}, {axis->length}};
    const bool unlimited = axis_in(copier->unlimited, d);
    if (made->label)
        return write_values(copier, name, layout_of_texts(0, &shape), unlimited, made->label);
    if (made->key) {
        struct new_variable *keys = write_values(
            copier, name, layout_of_numbers(DTYPE_INT32, &shape), unlimited, made->key);
        return keys && new_attribute_text(keys, "units", date_key_units(name), copier->error)
                   ? keys
                   : NULL;
    }
    struct new_variable *variable = write_values(
        copier, name, layout_of_numbers(DTYPE_FLOAT64, &shape), unlimited, made->value);
    return variable && describe_times(axis, variable, copier->error) ? variable : NULL;
}

static bool find_old_coordinate(const struct copier *copier, int d, struct coordinate *variable)
{
    const struct provenance_axis *axis = &copier->provenance->axis[d];
    return !axis->reduced && !axis->coordinate.value && axis->input &&
           coordinate_of_dimension(variable, axis->input, view_own_axis(axis->view, d)) &&
           copier_can_copy(copier, seen_along(axis), variable);
}

static bool copy_characters(const struct copier *copier, int d, const char *dimension)
{
    const struct provenance_axis *axis = &copier->provenance->axis[d];
    char *name = text_format(NOT_A_COORDINATE "%s", dimension);
    struct coordinate variable;
    const bool ok =
        axis->reduced || !axis->input || !axis->name ||
        !coordinate_of_characters(&variable, axis->input, view_own_axis(axis->view, d)) ||
        !copier_can_copy(copier, seen_along(axis), &variable) ||
        copier_copy(copier, seen_along(axis), &variable, NULL, name);
    free(name);
    return ok;
}

static bool write_dimension(struct copier *copier, int d, const char *name)
{
    const struct provenance_axis *axis = &copier->provenance->axis[d];
    const struct new_coordinate *made = &axis->coordinate;
    struct coordinate old;
    const bool copies = find_old_coordinate(copier, d, &old),
               is_new = made->value || made->key || made->label;
    struct new_variable *dimension = copier->dimension[d] =
        copies   ? copier_copy(copier, seen_along(axis), &old, NULL, name)
        : is_new ? write_new_coordinate(copier, d, name)
                 : copier_create_bare(copier, name, axis->length, axis_in(copier->unlimited, d));
    return dimension &&
           (dimension->is_dimension ||
            new_variable_make_dimension(dimension, false, copier->error)) &&
           (!made->bounds || write_time_bounds(copier, d, dimension)) &&
           (copies || copy_characters(copier, d, name));
}

static bool are_cut_alike(const struct provenance_axis *a, int a_number,
                          const struct provenance_axis *b, int b_number)
{
    if (a->reduced || b->reduced || !a->input || !b->input)
        return a->reduced == b->reduced && a->length == b->length;
    return picks_equal(&a->view->pick[view_own_axis(a->view, a_number)],
                       &b->view->pick[view_own_axis(b->view, b_number)]);
}

/* The path of the input's dimension, or null. Two groups may each have one of the same name. */
static const char *source_of(const struct provenance_axis *axis, int d)
{
    const int own =
        axis->input ? view_own_axis(axis->view, d) - input_new_axes(axis->input) : NO_AXIS;
    const struct variable *dimension = own >= 0 ? axis_dimension(axis->input->variable, own) : NULL;
    return dimension && !dimension->is_bare ? dimension->path : NULL;
}

/* A dimension that serves two axes is shared if they are cut alike. Otherwise, and where its name
 * is taken, it is renamed with its axis, as in "x_1". `*is_new` is true if it is written here. */
static bool find_dimension(struct copier *copier, int d, bool *is_new)
{
    const struct provenance_axis *axes = copier->provenance->axis, *axis = &axes[d];
    bool repeats = false;
    for (int other = 0; other < d && axis->name; other++) {
        if (!copier->dimension[other] || !texts_equal(axes[other].name, axis->name))
            continue;
        repeats = true;
        if (are_cut_alike(&axes[other], other, axis, d)) {
            copier->dimension[d] = copier->dimension[other];
            return true;
        }
    }
    char *plain =
        axis->name && !strchr(axis->name, '/') ? text_copy(axis->name) : text_format("dim_%d", d);
    bool ok = true;
    for (int attempt = repeats; ok && !copier->dimension[d]; attempt++) {
        char *name = attempt == 0 ? text_copy(plain) : text_format("%s_%d", plain, d + attempt - 1);
        struct new_variable *earlier = copier_find_dimension(copier, name, axis->length);
        *is_new = copier_name_is_free(copier, name);
        ok = !*is_new || write_dimension(copier, d, name);
        if (ok && *is_new)
            copier->dimension[d]->source = text_copy(source_of(axis, d));
        else if (earlier && texts_equal(earlier->source, source_of(axis, d)))
            copier->dimension[d] = earlier;
        free(name);
    }
    free(plain);
    return ok;
}

/* Null after a failure. */
static struct new_variable *write_layers(const struct copier *copier, bool unlimited)
{
    const struct provenance_layers *layers = &copier->provenance->layers;
    char *name =
             text_format("%s%s", layers->name, copier_is_result(copier, layers->name) ? "_0" : ""),
         *bounds_name = text_format("%s_bnds", name);
    struct new_variable *dimension = copier_find_dimension(copier, name, layers->count);
    bool ok = dimension != NULL;
    if (!ok) {
        dimension = write_values(
            copier, name, layout_of_numbers(DTYPE_FLOAT64, &(struct box){1, {0}, {layers->count}}),
            unlimited, layers->value);
        ok = dimension && new_variable_make_dimension(dimension, false, copier->error) &&
             (!layers->bounds ||
              write_bounds(copier, "bounds", bounds_name, unlimited, layers->bounds, dimension)) &&
             new_attribute_text(dimension, "units", layers->units, copier->error);
    }
    free(bounds_name);
    free(name);
    return ok ? dimension : NULL;
}

/* netCDF cannot open a variable that has dimensions for only some of its axes. Bounds and the terms
 * of formulas come once every dimension is there. */
static bool write_axes(struct copier *copier, bool layers_are_unlimited)
{
    const struct provenance *provenance = copier->provenance;
    const bool has_layers = provenance->layers.name != NULL;
    struct new_variable *layers = has_layers ? write_layers(copier, layers_are_unlimited) : NULL;
    bool named = has_layers, ok = !has_layers || layers, is_new[MAX_NDIM] = {false};
    for (int i = 0; layers && i < copier->results; i++)
        new_variable_attach(copier->result[i], 0, layers);
    for (int d = 0; d < provenance->ndim; d++)
        named |= provenance->axis[d].name && !provenance->axis[d].dropped;
    for (int d = 0, position = has_layers; ok && named && d < provenance->ndim; d++) {
        if (provenance->axis[d].dropped)
            continue;
        ok = find_dimension(copier, d, &is_new[d]);
        for (int i = 0; i < copier->results; i++)
            new_variable_attach(copier->result[i], position, copier->dimension[d]);
        position++;
    }
    for (int d = 0; ok && d < provenance->ndim; d++) {
        struct coordinate old;
        if (is_new[d] && find_old_coordinate(copier, d, &old))
            ok = references_copy(copier, seen_along(&provenance->axis[d]), &old, "",
                                 copier->dimension[d]);
    }
    return ok;
}

/* Of a time that was reduced, and of each axis that is fixed at one index. Adds their names. */
static bool write_scalars(const struct copier *copier, char *names, size_t room)
{
    const struct provenance *provenance = copier->provenance;
    const struct seen primary = {provenance->primary, provenance->view};
    struct new_variable *made;
    bool ok = true;
    for (int d = 0; ok && d < provenance->ndim; d++) {
        const struct provenance_axis *axis = &provenance->axis[d];
        if (!axis->dropped || !axis->coordinate.bounds || !axis->name ||
            copier_is_result(copier, axis->name))
            continue;
        ok = !copier_name_is_free(copier, axis->name) ||
             ((made = write_new_coordinate(copier, d, axis->name)) &&
              write_time_bounds(copier, d, made));
        text_append(names, room, " %s", axis->name);
    }
    for (int d = 0; ok && d < primary.view->ndim; d++) {
        const char *name = primary.input->axis_name[d];
        struct coordinate old;
        if (axis_in(provenance->fixed, d) && primary.view->axis[d] == NO_AXIS && name &&
            !copier_is_result(copier, name) && coordinate_of_dimension(&old, primary.input, d) &&
            copier_can_copy(copier, primary, &old)) {
            ok = !copier_name_is_free(copier, name) ||
                 ((made = copier_copy(copier, primary, &old, NULL, name)) &&
                  references_copy(copier, primary, &old, "", made));
            text_append(names, room, " %s", name);
        }
    }
    return ok;
}

bool dimensions_write(const struct provenance *provenance, struct new_variable *const *results,
                      int count, axis_mask unlimited, struct error *error)
{
    const char *path = (*results)->path;
    char *group = text_format("%.*s", MAX((int)(basename(path) - path) - 1, 1), path),
         scalars[4096] = "";
    struct copier copier = {provenance, new_file_group((*results)->file, group), results, count,
                            .error = error};
    free(group);
    for (int d = 0, position = provenance->layers.name != NULL; d < provenance->ndim; d++)
        if (!provenance->axis[d].dropped)
            copier.unlimited |= (axis_mask)axis_in(unlimited, position++) << d;
    bool ok = write_axes(&copier, unlimited & 1) && write_scalars(&copier, scalars, sizeof scalars);
    for (int i = 0; ok && i < count; i++)
        ok = references_copy(&copier, (struct seen){provenance->primary, provenance->view}, NULL,
                             scalars, results[i]);
    return ok;
}
