#include "src/write/copier.h"

#include "src/cf/related.h"
#include "src/format/file.h"
#include "src/write/longitudes.h"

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

/* Converted dates keep their type only if it is known to hold them all. */
static enum dtype type_of_converted(const struct coordinate *variable)
{
    const enum dtype type = variable->variable->layout.type;
    bool holds = variable->held != IS_STORED && type != DTYPE_FLOAT16;
    for (uint64_t i = 0; holds && i < box_count(&variable->shape); i++) {
        const struct times *times = &variable->input->times;
        const instant when =
            variable->held == IS_TIMES ? times_at(times, i) : times_bound(times, i / 2, i % 2);
        const long double value = clock_number(&variable->clock, when);
        holds = dtype_is_float(type) ? clock_instant(&variable->clock, (float)value, type) == when
                                     : value == truncl(value) && value >= dtype_lowest(type) &&
                                           value <= dtype_highest(type);
    }
    return holds ? type : DTYPE_FLOAT64;
}

static struct layout layout_of_copy(const struct coordinate *variable, const struct box *shape,
                                    bool is_shifted)
{
    const struct layout *stored = &variable->variable->layout;
    if (stored->is_text)
        return layout_of_texts(stored->text_varies ? 0 : stored->item_bytes, shape);
    if (is_shifted)
        return layout_of_numbers(coordinate_value_type(variable) == DTYPE_FLOAT32 ? DTYPE_FLOAT32
                                                                                  : DTYPE_FLOAT64,
                                 shape);
    return layout_of_numbers(
        coordinate_is_converted(variable) ? type_of_converted(variable) : stored->type, shape);
}

struct copying {
    const struct coordinate *variable;
    enum dtype type;
};

static bool read_elements(void *context, const struct box *box, void *data, struct error *error)
{
    const struct copying *copying = context;
    const enum dtype type = copying->type;
    if (!coordinate_is_converted(copying->variable))
        return coordinate_elements(copying->variable, box, data, error);
    long double *values = allocate(box_count(box), sizeof *values);
    const bool ok = coordinate_numbers(copying->variable, box, values, error);
    for (uint64_t i = 0; ok && i < box_count(box); i++)
        element_store(type,
                      dtype_is_float(type) ? element_of_real(type, (double)values[i])
                                           : (uint64_t)(int128)values[i],
                      data, i);
    free(values);
    return ok;
}

/* In pieces, since a coordinate can be as large as the data. Strings of any length are read one by
 * one where some are left out, since each is allocated. */
static bool copy_elements(const struct coordinate *variable, const struct cut *cut,
                          const struct layout *layout, struct new_variable *to, struct error *error)
{
    const size_t item = layout->item_bytes,
                 most = MIN(MAX(MIB / item, 1),
                            box_count(&variable->shape) + box_count(&cut->shape) + 1);
    const struct grid pieces = grid_of_slabs(&cut->shape, most);
    void *data = allocate(most, item);
    const struct view_source source = {
        item, view_unit(&cut->view, &variable->shape, item, layout->text_varies ? 1 : most),
        allocate(most, item), read_elements, &(struct copying){variable, layout->type}};
    bool ok = true;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        ok = view_read(&cut->view, &piece, &source, data, error) &&
             new_variable_write(to, &piece, data, error);
        for (uint64_t k = 0; ok && layout->text_varies && k < box_count(&piece); k++)
            free(((char **)data)[k]);
    }
    free(source.scratch);
    free(data);
    return ok;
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

/* Sets `*values` if the variable is longitudes that --sel has moved, or their bounds. */
static bool read_shifted(const struct copier *copier, const struct coordinate *variable,
                         const struct coordinate *parent, const struct cut *cut, double **values)
{
    const struct coordinate *centres = parent ? parent : variable;
    const int axis = cut->shape.ndim == 1 + (parent != NULL) ? *cut->provenance_axis : NO_AXIS;
    const struct longitudes *range =
        axis != NO_AXIS ? copier->provenance->axis[axis].longitudes : NULL;

    const bool shifts =
        range && centres->shape.ndim == 1 && variable->shape.ndim == cut->shape.ndim &&
        (!parent || variable->shape.size[1] == 2) && variable->variable->layout.numeric &&
        role_of_variable(centres->variable, basename(centres->variable->path)) == ROLE_LONGITUDE;
    *values = NULL;
    return !shifts || longitudes_read_shifted(centres, parent ? variable : NULL, cut->view.pick,
                                              *range, values, copier->error);
}

/* Bounds whose dates are converted have the units of their parent from then on. */
static const char *lost_attributes(const struct coordinate *variable, bool is_bounds,
                                   const struct cut *cut, bool is_shifted)
{
    if (variable->dated_by && is_bounds)
        return STORAGE_ATTRIBUTES " units calendar";
    if (coordinate_is_converted(variable) || is_shifted)
        return STORAGE_ATTRIBUTES;
    return variable->input || view_count(&cut->view) < box_count(&variable->shape) ? "actual_range"
                                                                                   : "";
}

static bool write_shifted(struct new_variable *copy, enum dtype type, const double *values,
                          struct error *error)
{
    void *elements = allocate(box_count(&copy->shape), sizeof *values);
    for (uint64_t i = 0; i < box_count(&copy->shape); i++)
        element_store(type, element_of_real(type, values[i]), elements, i);
    const bool ok = new_variable_write(copy, &copy->shape, elements, error);
    free(elements);
    return ok;
}

struct new_variable *copier_copy(const struct copier *copier, struct seen seen,
                                 const struct coordinate *variable, const struct coordinate *parent,
                                 const char *name)
{
    struct coordinate compared = *variable;
    struct cut cut;
    double *shifted;
    coordinate_compare_files(&compared);
    variable = &compared;
    find_cut(copier, seen, variable, &cut);
    bool ok = read_shifted(copier, variable, parent, &cut, &shifted);
    const struct layout layout = layout_of_copy(variable, &cut.shape, shifted);
    struct new_variable *copy = ok ? copier_create(copier, name, layout, cut.unlimited) : NULL;
    ok = copy &&
         (shifted ? write_shifted(copy, layout.type, shifted, copier->error)
                  : copy_elements(variable, &cut, &layout, copy, copier->error)) &&
         copier_copy_attributes(variable->variable, copy,
                                lost_attributes(variable, parent, &cut, shifted), copier->error) &&
         attach_dimensions(copier, variable, &cut, copy);
    free(shifted);
    return ok || FAIL_WITHIN(copier->error, "cannot copy the coordinate %s from %s", name,
                             seen.input->name.file)
               ? copy
               : NULL;
}
