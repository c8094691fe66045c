#include "src/write/copier.h"

#include "src/format/file.h"
#include "src/write/coordinate_copy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

struct new_variable *copier_find(const struct copier *copier, const char *name)
{
    char *path = path_within(copier->group->path, name);
    struct new_variable *variable = new_file_variable(copier->group->file, path);
    free(path);
    return variable;
}

bool copier_is_result(const struct copier *copier, const char *name)
{
    char *path = path_within(copier->group->path, name);
    bool is = text_list_has_sorted(copier->provenance->results, path);
    for (int i = 0; i < copier->results; i++)
        is |= strcmp(copier->result[i]->path, path) == 0;
    free(path);
    return is;
}

bool copier_name_is_free(const struct copier *copier, const char *name)
{
    char *path = path_within(copier->group->path, name);
    const bool is = *name && !strchr(name, '/') && !copier_is_result(copier, name) &&
                    !new_file_has(copier->group->file, path);
    free(path);
    return is;
}

struct new_variable *copier_find_dimension(const struct copier *copier, const char *name,
                                           uint64_t length)
{
    struct new_variable *found = copier_find(copier, name);
    return found && found->is_dimension && *found->shape.size == length ? found : NULL;
}

struct new_variable *copier_create(const struct copier *copier, const char *name,
                                   struct layout layout, axis_mask unlimited)
{
    char *path = path_within(copier->group->path, name);
    layout.unlimited = unlimited;
    if (unlimited)
        layout.chunk = grid_of_slabs(&layout.shape, MAX(MIB / layout.item_bytes, 1)).first;
    struct new_variable *variable =
        new_variable_create(copier->group->file, path, &layout, false, copier->error);
    free(path);
    return variable;
}

struct new_variable *copier_create_bare(const struct copier *copier, const char *name,
                                        uint64_t length, bool unlimited)
{
    struct new_variable *made = copier_create(
        copier, name, layout_of_numbers(DTYPE_FLOAT32, &(struct box){1, {0}, {length}}), unlimited);
    return made && new_variable_make_dimension(made, true, copier->error) ? made : NULL;
}

bool copier_attach_named(const struct copier *copier, struct new_variable *variable, int axis,
                         const char *wanted)
{
    const uint64_t length = variable->shape.size[axis];
    struct new_variable *dimension = NULL;
    bool is_free = false;
    for (int attempt = 0; !is_free && !dimension; attempt++) {
        char *name = attempt || strchr(wanted, '/')
                         ? text_format("%s_%d", basename(wanted), attempt)
                         : text_copy(wanted);
        is_free = copier_name_is_free(copier, name);
        dimension = is_free ? copier_create_bare(copier, name, length, false)
                            : copier_find_dimension(copier, name, length);
        free(name);
    }
    new_variable_attach(variable, axis, dimension);
    return dimension != NULL;
}

bool copier_copy_attributes(struct variable *from, struct new_variable *to, const char *lost,
                            struct error *error)
{
    static const char naming[] = "bounds climatology coordinates formula_terms ancillary_variables "
                                 "cell_measures grid_mapping geometry nodes edges";
    struct error ignored;
    bool ok = true;
    for (size_t i = 0; ok && from && i < from->attributes; i++) {
        const char *name = from->attribute[i].name;
        if (!text_has_word(lost, name) && !text_has_word(naming, name) &&
            attribute_read(from, name, &ignored))
            ok = new_attribute_copy(to, &from->attribute[i], error);
    }
    return ok;
}

/* How a variable becomes its copy. */
struct cut {
    struct view view; /* on the copy's axes */
    struct box shape;
    int provenance_axis[MAX_NDIM]; /* of each of those, or NO_AXIS for one of its own, as bounds
                                      have */
    axis_mask unlimited;
};

/* The name of an axis that the input does not have. That of the characters of a text may be
 * unknown. */
static char *own_axis_name(const struct coordinate *variable, int d)
{
    const int stored = d - (variable->shape.ndim - variable->variable->layout.shape.ndim);
    const char *name = axis_name(variable->variable, stored);
    return name || !variable->variable->layout.is_text || d == 0
               ? text_copy(name)
               : text_format("string%" PRIu64, variable->shape.size[d]);
}

static bool cut_axis(const struct copier *copier, struct seen seen,
                     const struct coordinate *variable, int d, struct cut *cut)
{
    const struct provenance *provenance = copier->provenance;
    const int own = variable->axis[d], axis = own == NO_AXIS ? NO_AXIS : seen.view->axis[own];
    if (own != NO_AXIS)
        cut->view.pick[d] = seen.view->pick[own];
    if (own != NO_AXIS && axis == NO_AXIS) {
        cut->view.axis[d] = NO_AXIS;
        return seen.view == provenance->view && axis_in(provenance->fixed, own);
    }
    cut->view.axis[d] = cut->shape.ndim;
    cut->provenance_axis[cut->shape.ndim] = axis;
    cut->unlimited |= (axis_mask)(axis != NO_AXIS && axis_in(copier->unlimited, axis))
                      << cut->shape.ndim;
    cut->shape.size[cut->shape.ndim++] = cut->view.pick[d].count;
    if (own != NO_AXIS)
        return axis < provenance->ndim && !provenance->axis[axis].reduced &&
               provenance->axis[axis].length == cut->view.pick[d].count;
    char *name = own_axis_name(variable, d);
    const bool named = name != NULL;
    free(name);
    return named;
}

static bool find_cut(const struct copier *copier, struct seen seen,
                     const struct coordinate *variable, struct cut *cut)
{
    bool ok = variable->variable->layout.numeric || variable->variable->layout.is_text;
    *cut = (struct cut){.view = view_of_shape(&variable->shape)};
    for (int d = 0; ok && d < variable->shape.ndim; d++)
        ok = cut_axis(copier, seen, variable, d, cut);
    const struct box bounds = view_bounds(&cut->view, NULL);
    return ok && box_holds(&variable->shape, &bounds);
}

bool copier_can_copy(const struct copier *copier, struct seen seen,
                     const struct coordinate *variable)
{
    struct cut cut;
    return find_cut(copier, seen, variable, &cut);
}

static bool attach_dimensions(const struct copier *copier, const struct coordinate *variable,
                              const struct cut *cut, struct new_variable *copy)
{
    bool ok = true;
    for (int d = 0; ok && d < variable->shape.ndim; d++) {
        const int position = cut->view.axis[d],
                  axis = position == NO_AXIS ? NO_AXIS : cut->provenance_axis[position];
        char *name = position != NO_AXIS && axis == NO_AXIS ? own_axis_name(variable, d) : NULL;
        if (name)
            ok = copier_attach_named(copier, copy, position, name);
        else if (axis != NO_AXIS)
            new_variable_attach(copy, position, copier->dimension[axis]);
        free(name);
    }
    return ok;
}

struct new_variable *copier_copy(const struct copier *copier, struct seen seen,
                                 const struct coordinate *variable, const struct coordinate *parent,
                                 const char *name)
{
    struct cut cut;
    struct coordinate_copy copy;
    find_cut(copier, seen, variable, &cut);
    const int axis = cut.shape.ndim > 0 ? *cut.provenance_axis : NO_AXIS;
    bool ok = coordinate_copy_begin(
        &copy, variable, parent, &cut.view, &cut.shape,
        axis != NO_AXIS ? copier->provenance->axis[axis].longitudes : NULL, copier->error);
    struct new_variable *made = ok ? copier_create(copier, name, copy.layout, cut.unlimited) : NULL;
    ok = made && coordinate_copy_write(&copy, made, copier->error) &&
         copier_copy_attributes(variable->variable, made, copy.lost, copier->error) &&
         attach_dimensions(copier, variable, &cut, made);
    coordinate_copy_free(&copy);
    return ok || FAIL_WITHIN(copier->error, "cannot copy the coordinate %s from %s", name,
                             seen.input->name.file)
               ? made
               : NULL;
}
