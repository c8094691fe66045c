#include "src/write/dimensions.h"

#include "src/write/copier.h"
#include "src/write/new_coordinates.h"
#include "src/write/references.h"

#include <stdlib.h>
#include <sys/param.h>

static struct seen seen_along(const struct provenance_axis *axis)
{
    return (struct seen){axis->input, axis->view};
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
        : is_new ? new_coordinate_write(copier, d, name)
                 : copier_create_bare(copier, name, axis->length, axis_in(copier->unlimited, d));
    return dimension &&
           (dimension->is_dimension ||
            new_variable_make_dimension(dimension, false, copier->error)) &&
           (!made->bounds || new_coordinate_write_bounds(copier, d, dimension)) &&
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

/* netCDF cannot open a variable that has dimensions for only some of its axes. Bounds and the terms
 * of formulas come once every dimension is there. */
static bool write_axes(struct copier *copier, bool layers_are_unlimited)
{
    const struct provenance *provenance = copier->provenance;
    const bool has_layers = provenance->layers.name != NULL;
    struct new_variable *layers =
        has_layers ? new_layers_write(copier, layers_are_unlimited) : NULL;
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
             ((made = new_coordinate_write(copier, d, axis->name)) &&
              new_coordinate_write_bounds(copier, d, made));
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
    bool ok = write_axes(&copier, unlimited & 1) &&
              write_scalars(&copier, scalars, sizeof scalars) &&
              new_grid_write(&copier, scalars, sizeof scalars);
    for (int i = 0; ok && i < count; i++)
        ok = references_copy(&copier, (struct seen){provenance->primary, provenance->view}, NULL,
                             scalars, results[i]);
    return ok;
}
