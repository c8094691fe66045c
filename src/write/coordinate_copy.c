#include "src/write/coordinate_copy.h"

#include "src/cf/decoding.h"
#include "src/cf/related.h"
#include "src/write/longitudes.h"

#include <stdlib.h>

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
    const bool are_integers =
        !copying->variable->dated_by && !dtype_is_float(decoded_type(copying->variable->variable));
    bool ok = coordinate_numbers(copying->variable, box, values, error);
    for (uint64_t i = 0; ok && are_integers && i < box_count(box); i++)
        ok = !(fabsl(values[i]) > 0x1p53) || (double)values[i] == values[i] ||
             FAIL(error,
                  "its files store it in different ways, and float64 cannot hold its value %.0Lf",
                  values[i]);
    for (uint64_t i = 0; ok && i < box_count(box); i++)
        element_store(type,
                      dtype_is_float(type) ? element_of_real(type, (double)values[i])
                                           : (uint64_t)(int128)values[i],
                      data, i);
    free(values);
    return ok;
}

/* Sets `shifted` if the variable is longitudes that --sel has moved, or their bounds. */
static bool read_shifted(struct coordinate_copy *copy, const struct coordinate *parent, int ndim,
                         const struct longitudes *range, struct error *error)
{
    const struct coordinate *variable = &copy->coordinate, *centres = parent ? parent : variable;
    const bool shifts =
        range && centres->shape.ndim == 1 && ndim == 1 + (parent != NULL) &&
        variable->shape.ndim == ndim && (!parent || variable->shape.size[1] == 2) &&
        variable->variable->layout.numeric &&
        role_of_variable(centres->variable, basename(centres->variable->path)) == ROLE_LONGITUDE;
    return !shifts || longitudes_read_shifted(centres, parent ? variable : NULL, copy->view.pick,
                                              *range, &copy->shifted, error);
}

/* Bounds whose dates are converted have the units of their parent from then on. */
static const char *lost_attributes(const struct coordinate_copy *copy, bool is_bounds)
{
    const struct coordinate *variable = &copy->coordinate;
    if (variable->dated_by && is_bounds)
        return STORAGE_ATTRIBUTES " units calendar";
    if (coordinate_copy_converts(copy))
        return STORAGE_ATTRIBUTES;
    return variable->input || view_count(&copy->view) < box_count(&variable->shape) ? "actual_range"
                                                                                    : "";
}

bool coordinate_copy_begin(struct coordinate_copy *copy, const struct coordinate *variable,
                           const struct coordinate *parent, const struct view *view,
                           const struct box *shape, const struct longitudes *range,
                           struct error *error)
{
    *copy = (struct coordinate_copy){*variable, *view, .shifted = NULL};
    coordinate_compare_files(&copy->coordinate);
    const bool ok = read_shifted(copy, parent, shape->ndim, range, error);
    copy->layout = layout_of_copy(&copy->coordinate, shape, copy->shifted);
    copy->lost = lost_attributes(copy, parent);
    return ok;
}

void coordinate_copy_free(struct coordinate_copy *copy)
{
    free(copy->shifted);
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

/* In pieces, since a coordinate can be as large as the data. Strings of any length are read one by
 * one where some are left out, since each is allocated. */
bool coordinate_copy_write(const struct coordinate_copy *copy, struct new_variable *to,
                           struct error *error)
{
    const struct coordinate *variable = &copy->coordinate;
    const struct layout *layout = &copy->layout;
    if (copy->shifted)
        return write_shifted(to, layout->type, copy->shifted, error);
    const size_t item = layout->item_bytes,
                 most = MIN(MAX(MIB / item, 1), box_count(&variable->shape) + 1);
    const struct grid pieces = new_variable_pieces(to, item);
    void *data = allocate(box_count(&pieces.first) + 1, item);
    const struct view_source source = {
        item, view_unit(&copy->view, &variable->shape, item, layout->text_varies ? 1 : most),
        allocate(most, item), read_elements, &(struct copying){variable, layout->type}};
    bool ok = true;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        ok = view_read(&copy->view, &piece, &source, data, error) &&
             new_variable_write(to, &piece, data, error);
        for (uint64_t k = 0; ok && layout->text_varies && k < box_count(&piece); k++)
            free(((char **)data)[k]);
    }
    free(source.scratch);
    free(data);
    return ok;
}
