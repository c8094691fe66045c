#include "src/storage/coordinates.h"

#include "src/storage/copier.h"
#include "src/storage/dimensions.h"
#include "src/storage/labels.h"

#include <stdlib.h>

static struct seen seen_along(const struct origin_axis *axis)
{
    return (struct seen){axis->input, axis->view};
}

static bool write_values(const struct copier *copier, const char *name, hid_t type,
                         hid_t memory_type, const struct box *shape, axis_mask unlimited,
                         const void *values, hid_t *variable)
{
    *variable = copier_create(copier, name, type, shape, unlimited);
    return H5Dwrite(*variable, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 ||
           FAIL_H5(copier->error, "cannot write the coordinate %s", name);
}

/* Gives a coordinate its pairs of bounds, under one of its attributes, unless their name is taken.
 * With one axis in `shape` the coordinate is a scalar. */
static bool write_bounds(const struct copier *copier, const char *attribute, const char *name,
                         struct box shape, bool unlimited, const double *values, hid_t coordinate)
{
    hid_t bounds = H5I_INVALID_HID;
    bool ok = !copier_name_is_free(copier, name) ||
              (write_values(copier, name, H5T_NATIVE_DOUBLE, H5T_NATIVE_DOUBLE, &shape, unlimited,
                            values, &bounds) &&
               (shape.ndim == 1 || copier_attach(copier, bounds, 0, coordinate)) &&
               copier_attach_named(copier, bounds, shape.ndim - 1, "bnds", 2) &&
               (attribute_put_text(coordinate, attribute, name) ||
                FAIL_H5(copier->error, "cannot write its attributes")));
    h5_close(bounds);
    return ok;
}

static bool write_time_bounds(const struct copier *copier, int d, hid_t time)
{
    const struct origin_axis *axis = &copier->origin->axis[d];
    const struct times *times = axis->coordinate.times;
    const char *old = times->is_text ? NULL : times->bounds_path;
    const struct box shape =
        axis->dropped ? (struct box){1, {0}, {2}} : (struct box){2, {0}, {axis->length, 2}};
    char *name = old ? text_format("%s", basename(old)) : text_format("%s_bnds", axis->name);
    bool ok =
        write_bounds(copier, times->is_climatology && times->bounds ? "climatology" : "bounds",
                     name, shape, axis_in(copier->unlimited, d), axis->coordinate.bounds, time);
    free(name);
    return ok;
}

static bool describe_times(const struct origin_axis *axis, hid_t variable)
{
    const struct times *times = axis->coordinate.times;
    if (times->is_text)
        return attribute_put_text(variable, "units", times->units) &&
               attribute_put_text(variable, "calendar",
                                  times->clock.has_dates ? calendar_name(times->clock.calendar)
                                                         : times->calendar);
    hid_t old = H5Dopen2(axis->input->dataset.id, times->path, H5P_DEFAULT);
    const bool ok = copier_copy_attributes(old, variable, STORAGE_ATTRIBUTES);
    h5_close(old);
    return ok;
}

/* Leaves `*variable` alone if the axis has no new coordinate. */
static bool write_new_coordinate(const struct copier *copier, int d, const char *name,
                                 hid_t *variable)
{
    const struct origin_axis *axis = &copier->origin->axis[d];
    const struct new_coordinate *made = &axis->coordinate;
    const struct box shape = {!axis->dropped, {0}, {axis->length}};
    const bool unlimited = axis_in(copier->unlimited, d);
    if (made->label) {
        hid_t type = H5Tcopy(H5T_C_S1);
        H5Tset_size(type, H5T_VARIABLE);
        bool ok = write_values(copier, name, type, type, &shape, unlimited, made->label, variable);
        h5_close(type);
        return ok;
    }
    if (!made->value)
        return true;
    return write_values(copier, name, made->times ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT32,
                        H5T_NATIVE_DOUBLE, &shape, unlimited, made->value, variable) &&
           (!made->times || describe_times(axis, *variable) ||
            FAIL_H5(copier->error, "cannot copy the time's attributes"));
}

/* Close the companion either way. */
static bool open_old_coordinate(const struct copier *copier, int d, struct companion *variable)
{
    const struct origin_axis *axis = &copier->origin->axis[d];
    *variable = (struct companion){0};
    return !axis->reduced && !axis->coordinate.value && axis->input &&
           companion_of_axis(variable, axis->input, view_own_axis(axis->view, d)) &&
           copier_can_copy(copier, seen_along(axis), variable);
}

static bool copy_characters(const struct copier *copier, int d, const char *dimension)
{
    const struct origin_axis *axis = &copier->origin->axis[d];
    char *name = text_format(NOT_A_COORDINATE "%s", dimension);
    struct companion variable = {0};
    hid_t copy = H5I_INVALID_HID;
    bool ok = axis->reduced || !axis->input || !axis->name ||
              !labels_open_characters(&variable, axis->input, view_own_axis(axis->view, d)) ||
              !copier_can_copy(copier, seen_along(axis), &variable) ||
              copier_copy(copier, seen_along(axis), &variable, NULL, name, &copy);
    h5_close(copy);
    companion_close(&variable);
    free(name);
    return ok;
}

static bool write_dimension(struct copier *copier, int d, const char *name)
{
    const struct origin_axis *axis = &copier->origin->axis[d];
    struct companion old;
    hid_t scale = H5I_INVALID_HID;
    const bool copies = open_old_coordinate(copier, d, &old);
    bool ok = (copies ? copier_copy(copier, seen_along(axis), &old, NULL, name, &scale)
                      : write_new_coordinate(copier, d, name, &scale)) &&
              copier_make_scale(copier, name, axis->length, axis_in(copier->unlimited, d), &scale);
    copier->scale[d] = scale;
    companion_close(&old);
    return ok && (!axis->coordinate.bounds || write_time_bounds(copier, d, scale)) &&
           (copies || copy_characters(copier, d, name));
}

static bool are_cut_alike(const struct origin_axis *a, int a_number, const struct origin_axis *b,
                          int b_number)
{
    if (a->reduced || b->reduced || !a->input || !b->input)
        return a->reduced == b->reduced && a->length == b->length;
    return picks_equal(&a->view->pick[view_own_axis(a->view, a_number)],
                       &b->view->pick[view_own_axis(b->view, b_number)]);
}

static hid_t earlier_jobs_dimension(const struct copier *copier, const char *name, uint64_t length)
{
    hid_t scale = H5Dopen2(copier->group, name, H5P_DEFAULT);
    if (scale >= 0 && copier_is_dimension(scale, length))
        return scale;
    h5_close(scale);
    return H5I_INVALID_HID;
}

/* A dimension that serves two axes is shared if they are cut alike. Otherwise, and where a result
 * has taken its name, it is renamed with its axis, as in "x_1". `*written` is true if it is new. */
static bool find_dimension(struct copier *copier, int d, bool adding, bool *written)
{
    const struct origin_axis *axes = copier->origin->axis, *axis = &axes[d];
    bool repeats = false;
    *written = false;
    for (int other = 0; other < d && axis->name; other++) {
        if (copier->scale[other] <= 0 || !texts_equal(axes[other].name, axis->name))
            continue;
        repeats = true;
        if (are_cut_alike(&axes[other], other, axis, d)) {
            copier->scale[d] = copier->scale[other];
            return H5Iinc_ref(copier->scale[d]) >= 0;
        }
    }
    const bool has_name = axis->name && !strchr(axis->name, '/');
    char *names[] = {has_name ? text_format("%s", axis->name) : text_format("dim_%d", d), NULL};
    names[1] = text_format("%s_%d", names[0], d);
    bool ok = true;
    for (int i = repeats; ok && i < 2 && copier->scale[d] <= 0; i++) {
        *written = copier_name_is_free(copier, names[i]);
        if (*written)
            ok = write_dimension(copier, d, names[i]);
        else if (adding)
            copier->scale[d] = earlier_jobs_dimension(copier, names[i], axis->length);
    }
    free(names[0]);
    free(names[1]);
    return ok;
}

/* Attaches it to the results. Those of an earlier job have made it already. */
static bool write_layers(const struct copier *copier, const hid_t *results, int count,
                         bool unlimited)
{
    const struct origin_layers *layers = &copier->origin->layers;
    char *name = text_format("%s%s", layers->name,
                             text_list_has(&copier->results, layers->name) ? "_0" : "");
    char *bounds_name = text_format("%s_bnds", name);
    hid_t scale = earlier_jobs_dimension(copier, name, layers->count);
    bool ok = scale >= 0 || (write_values(copier, name, H5T_NATIVE_DOUBLE, H5T_NATIVE_DOUBLE,
                                          &(struct box){1, {0}, {layers->count}}, unlimited,
                                          layers->value, &scale) &&
                             copier_make_scale(copier, name, layers->count, unlimited, &scale));
    if (ok && layers->bounds && copier_name_is_free(copier, bounds_name))
        ok = write_bounds(copier, "bounds", bounds_name, (struct box){2, {0}, {layers->count, 2}},
                          unlimited, layers->bounds, scale) &&
             (!layers->units || attribute_put_text(scale, "units", layers->units) ||
              FAIL_H5(copier->error, "cannot write its attributes"));
    for (int i = 0; ok && i < count; i++)
        ok = copier_attach(copier, results[i], 0, scale);
    h5_close(scale);
    free(bounds_name);
    free(name);
    return ok;
}

/* netCDF cannot open a variable that has dimensions for only some of its axes. Bounds and the terms
 * of formulas come once every dimension is there. */
static bool write_dimensions(struct copier *copier, const hid_t *results, int count, bool adding)
{
    const struct origin *origin = copier->origin;
    const bool has_layers = origin->layers.name != NULL;
    bool named = has_layers, ok = true, written[MAX_NDIM] = {false};
    for (int d = 0; d < origin->ndim; d++)
        named |= origin->axis[d].name && !origin->axis[d].dropped;
    for (int d = 0, position = has_layers; ok && named && d < origin->ndim; d++) {
        if (origin->axis[d].dropped)
            continue;
        ok = find_dimension(copier, d, adding, &written[d]);
        for (int i = 0; ok && copier->scale[d] > 0 && i < count; i++)
            ok = copier_attach(copier, results[i], position, copier->scale[d]);
        position++;
    }
    for (int d = 0; ok && d < origin->ndim; d++) {
        struct companion old = {0};
        if (written[d] && open_old_coordinate(copier, d, &old))
            ok =
                copier_copy_named(copier, seen_along(&origin->axis[d]), &old, "", copier->scale[d]);
        companion_close(&old);
    }
    return ok;
}

/* Of a time that was reduced, and of each axis that is fixed at one index. Adds their names. */
static bool write_scalars(const struct copier *copier, char *names, size_t room)
{
    const struct origin *origin = copier->origin;
    const struct seen lead = {origin->lead, origin->view};
    bool ok = true;
    for (int d = 0; ok && d < origin->ndim; d++) {
        const struct origin_axis *axis = &origin->axis[d];
        hid_t time = H5I_INVALID_HID;
        if (!axis->dropped || !axis->coordinate.bounds || !axis->name ||
            text_list_has(&copier->results, axis->name))
            continue;
        ok = !copier_name_is_free(copier, axis->name) ||
             (write_new_coordinate(copier, d, axis->name, &time) &&
              write_time_bounds(copier, d, time));
        text_append(names, room, " %s", axis->name);
        h5_close(time);
    }
    for (int d = 0; ok && d < lead.view->ndim; d++) {
        const char *name = lead.input->axis_name[d];
        struct companion old = {0};
        hid_t copy = H5I_INVALID_HID;
        if (axis_in(origin->fixed, d) && lead.view->axis[d] == NO_AXIS && name &&
            !text_list_has(&copier->results, name) && companion_of_axis(&old, lead.input, d) &&
            copier_can_copy(copier, lead, &old)) {
            ok = !copier_name_is_free(copier, name) ||
                 (copier_copy(copier, lead, &old, NULL, name, &copy) &&
                  copier_copy_named(copier, lead, &old, "", copy));
            text_append(names, room, " %s", name);
        }
        h5_close(copy);
        companion_close(&old);
    }
    return ok;
}

bool coordinates_write(const struct origin *origin, const hid_t *results, int count,
                       axis_mask unlimited, bool adding, struct error *error)
{
    struct copier copier = {.origin = origin, .error = error};
    char scalars[4096] = "";
    for (int i = 0; i < count; i++) {
        char *path = h5_name(H5Iget_name, results[i]);
        text_list_add(&copier.results, "%s", basename(path));
        *basename(path) = '\0';
        if (i == 0)
            copier.group = H5Gopen2(results[i], path, H5P_DEFAULT);
        free(path);
    }
    for (size_t i = 0; origin->results && i < origin->results->count; i++)
        text_list_add(&copier.results, "%s", origin->results->text[i]);
    for (int d = 0, position = origin->layers.name != NULL; d < origin->ndim; d++)
        if (!origin->axis[d].dropped)
            copier.unlimited |= (axis_mask)axis_in(unlimited, position++) << d;
    bool ok = (!origin->layers.name || write_layers(&copier, results, count, unlimited & 1)) &&
              write_dimensions(&copier, results, count, adding) &&
              write_scalars(&copier, scalars, sizeof scalars);
    for (int i = 0; ok && i < count; i++)
        ok = copier_copy_named(&copier, (struct seen){origin->lead, origin->view}, NULL, scalars,
                               results[i]);
    for (int d = 0; d < origin->ndim; d++)
        h5_close(copier.scale[d]);
    h5_close(copier.group);
    text_list_free(&copier.results);
    return ok;
}
