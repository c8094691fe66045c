#include "src/write/new_coordinates.h"

#include "src/cf/conventions.h"
#include "src/cf/date_keys.h"
#include "src/core/dtype.h"
#include "src/core/memory.h"
#include "src/format/attribute.h"
#include "src/format/file.h"

#include <stdlib.h>
#include <string.h>

static struct new_variable *write_values(const struct copier *copier, const char *name,
                                         struct layout layout, bool unlimited, const void *values)
{
    struct new_variable *variable = copier_create(copier, name, layout, unlimited);
    return variable && new_variable_write(variable, &layout.shape, values, copier->error) ? variable
                                                                                          : NULL;
}

/* Gives a coordinate so many bounds for each value, under one of its attributes, unless their name
 * is taken. */
static bool write_bounds(const struct copier *copier, const char *attribute, const char *name,
                         bool unlimited, const double *values, uint64_t corners,
                         struct new_variable *coordinate)
{
    struct box shape = coordinate->shape;
    if (!copier_name_is_free(copier, name))
        return true;
    shape.size[shape.ndim++] = corners;
    struct new_variable *bounds =
        write_values(copier, name, layout_of_numbers(DTYPE_FLOAT64, &shape), unlimited, values);
    for (int d = 0; bounds && d + 1 < shape.ndim; d++)
        new_variable_attach(bounds, d,
                            coordinate->is_dimension ? coordinate : coordinate->dimension[d]);
    return bounds &&
           copier_attach_named(copier, bounds, shape.ndim - 1,
                               corners == 2 ? "bnds" : "vertices") &&
           new_attribute_text(coordinate, attribute, name, copier->error);
}

bool new_coordinate_write_bounds(const struct copier *copier, int axis,
                                 struct new_variable *coordinate)
{
    const struct new_coordinate *made = &copier->provenance->axis[axis].coordinate;
    const struct times *times = made->times;
    const char *old = !times           ? attribute_text(made->like, "bounds")
                      : times->is_text ? NULL
                                       : times->bounds_path;
    char *name =
        old ? text_copy(basename(old)) : text_format("%s_bnds", basename(coordinate->path));
    const bool ok = write_bounds(
        copier, times && times->is_climatology && times->has_bounds ? "climatology" : "bounds",
        name, axis_in(copier->unlimited, axis), made->bounds, 2, coordinate);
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

static bool describe_degrees(struct new_variable *variable, enum role role, struct error *error)
{
    const bool are_latitudes = role == ROLE_LATITUDE;
    const char *name = are_latitudes ? "latitude" : "longitude";
    return new_attribute_text(variable, "standard_name", name, error) &&
           new_attribute_text(variable, "long_name", name, error) &&
           new_attribute_text(variable, "units", are_latitudes ? "degrees_north" : "degrees_east",
                              error);
}

/* As int32 where they fit, which more programs read. */
static struct new_variable *write_keys(const struct copier *copier, const char *name,
                                       const struct box *shape, bool unlimited, const int64_t *key)
{
    int32_t *narrow = allocate(box_count(shape) + 1, sizeof *narrow);
    bool fit = true;
    for (uint64_t i = 0; i < box_count(shape); i++) {
        narrow[i] = (int32_t)key[i];
        fit &= narrow[i] == key[i] && key[i] != (int32_t)dtype_default_fill(DTYPE_INT32);
    }
    struct new_variable *keys =
        write_values(copier, name, layout_of_numbers(fit ? DTYPE_INT32 : DTYPE_INT64, shape),
                     unlimited, fit ? (void *)narrow : key);
    free(narrow);
    return keys && new_attribute_text(keys, "units", date_key_units(name), copier->error) ? keys
                                                                                          : NULL;
}

static struct new_variable *write_reals(const struct copier *copier, const char *name,
                                        const struct box *shape, bool unlimited,
                                        const struct new_coordinate *made)
{
    float *narrow = made->is_float32 ? allocate(box_count(shape) + 1, sizeof *narrow) : NULL;
    for (uint64_t i = 0; narrow && i < box_count(shape); i++)
        narrow[i] = (float)made->value[i];
    struct new_variable *variable =
        write_values(copier, name, layout_of_numbers(narrow ? DTYPE_FLOAT32 : DTYPE_FLOAT64, shape),
                     unlimited, narrow ? (void *)narrow : made->value);
    free(narrow);
    return variable;
}

struct new_variable *new_coordinate_write(const struct copier *copier, int axis, const char *name)
{
    const struct provenance_axis *own = &copier->provenance->axis[axis];
    const struct new_coordinate *made = &own->coordinate;
    const struct box shape = {!own->dropped, {0}, {own->length}};
    const bool unlimited = axis_in(copier->unlimited, axis);
    struct error *error = copier->error;
    if (made->label)
        return write_values(copier, name, layout_of_texts(0, &shape), unlimited, made->label);
    if (made->key)
        return write_keys(copier, name, &shape, unlimited, made->key);
    struct new_variable *variable = write_reals(copier, name, &shape, unlimited, made);
    const bool ok =
        variable &&
        (made->times  ? describe_times(own, variable, error)
         : made->like ? copier_copy_attributes(made->like, variable, STORAGE_ATTRIBUTES, error)
                      : describe_degrees(variable, made->role, error) &&
                            new_attribute_text(variable, "axis",
                                               made->role == ROLE_LATITUDE ? "Y" : "X", error));
    return ok ? variable : NULL;
}

struct new_variable *new_layers_write(const struct copier *copier, bool unlimited)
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
             (!layers->bounds || write_bounds(copier, "bounds", bounds_name, unlimited,
                                              layers->bounds, 2, dimension)) &&
             new_attribute_text(dimension, "units", layers->units, copier->error);
    }
    free(bounds_name);
    free(name);
    return ok ? dimension : NULL;
}

static bool write_grid_degrees(const struct copier *copier, int which, const char *name)
{
    const struct new_grid *grid = &copier->provenance->grid;
    struct new_variable *variable = write_values(
        copier, name, layout_of_numbers(DTYPE_FLOAT64, &grid->shape), false, grid->centre[which]);
    char *bounds = text_format("%s_bnds", name);
    for (int d = 0; variable && d < grid->shape.ndim; d++)
        new_variable_attach(variable, d, copier->dimension[grid->axis[d]]);
    const bool ok =
        variable &&
        describe_degrees(variable, which ? ROLE_LONGITUDE : ROLE_LATITUDE, copier->error) &&
        (grid->corners == 0 || write_bounds(copier, "bounds", bounds, false, grid->corner[which],
                                            grid->corners, variable));
    free(bounds);
    return ok;
}

/* An earlier variable of the job may have brought them. */
bool new_grid_write(const struct copier *copier, char *names, size_t room)
{
    bool ok = true;
    for (int i = 0; ok && i < 2 && copier->provenance->grid.shape.ndim > 0; i++) {
        const char *name = i ? "lon" : "lat";
        ok = (!copier_is_result(copier, name) ||
              FAIL(copier->error, "the new grid needs the name %s, which a result has", name)) &&
             (!copier_name_is_free(copier, name) || write_grid_degrees(copier, i, name));
        text_append(names, room, " %s", name);
    }
    return ok;
}
