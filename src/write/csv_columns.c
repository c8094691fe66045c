#include "src/write/csv_columns.h"

#include "src/array/coordinate.h"
#include "src/cf/related.h"
#include "src/core/real.h"

#include <stdlib.h>
#include <string.h>

struct phrase csv_number_text(enum dtype type, long double number)
{
    struct phrase shown;
    if (!dtype_is_float(type) && number == truncl(number)) {
        snprintf(shown.text, sizeof shown.text, "%.0Lf", number);
        return shown;
    }
    for (int digits = 6; type == DTYPE_FLOAT32 && isfinite(number) && digits <= 9; digits++) {
        snprintf(shown.text, sizeof shown.text, "%.*Lg", digits, number);
        if (strtof(shown.text, NULL) == number)
            return text_real(strtod(shown.text, NULL));
    }
    return text_real((double)number);
}

struct phrase new_coordinate_text(const struct new_coordinate *coordinate, uint64_t index)
{
    const struct times *times = coordinate->times;
    const double value = coordinate->value[index];
    return times ? times_describe(times, clock_instant(&times->clock, value, DTYPE_FLOAT64))
                 : csv_number_text(coordinate->is_float32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64, value);
}

struct csv_column *csv_add_column(struct csv *csv, const char *name, enum dtype type,
                                  uint64_t count)
{
    csv->column = array_with_room(csv->column, csv->columns, sizeof *csv->column);
    csv->column[csv->columns] = (struct csv_column){
        text_copy(name), type, allocate(count + 1, sizeof(struct kept_cell)), count, .repeats = 1};
    return &csv->column[csv->columns++];
}

static long double cell_number(const struct csv_column *column, uint64_t index)
{
    const uint64_t bits = column->cell[index].bits;
    return dtype_is_float(column->type) ? (long double)element_real(column->type, bits)
                                        : (long double)element_integer(column->type, bits);
}

static struct phrase date_text(const struct csv_column *column, uint64_t index)
{
    const instant when = clock_instant(&column->clock, cell_number(column, index), column->type);
    struct phrase shown = {""};
    if (when != NO_INSTANT)
        shown = calendar_describe(column->clock.calendar, when);
    if (when != NO_INSTANT && column->shows_time_of_day && !strchr(shown.text, 'T'))
        text_append(shown.text, sizeof shown.text, "T00:00:00");
    return shown;
}

void csv_take_dates(struct csv_column *column, const char *units, const char *calendar)
{
    struct error ignored;
    if (!units || !units_are_dates(units) ||
        !clock_parse(units, calendar, &column->clock, &ignored))
        column->clock.has_dates = false;
    for (uint64_t i = 0; column->clock.has_dates && i < column->count; i++)
        column->shows_time_of_day |=
            !column->cell[i].absent && strchr(date_text(column, i).text, 'T');
}

/* Sets what the table sees of a coordinate, and for how many rows each value stands. False unless
 * it lies along axes of the table that follow one another, in their order. */
static bool view_in_table(const struct provenance *provenance, const struct coordinate *coordinate,
                          struct view *view, struct box *shape, uint64_t *repeats)
{
    int next = NO_AXIS;
    *view = view_of_shape(&coordinate->shape);
    *shape = (struct box){0};
    for (int d = 0; d < coordinate->shape.ndim; d++) {
        const int own = coordinate->axis[d];
        if (own == NO_AXIS)
            return false;
        const int axis = provenance->view->axis[own];
        view->pick[d] = provenance->view->pick[own];
        view->axis[d] = axis == NO_AXIS ? NO_AXIS : shape->ndim;
        if (axis == NO_AXIS && axis_in(provenance->fixed, own))
            continue;
        if (axis == NO_AXIS || axis >= provenance->ndim || provenance->axis[axis].reduced ||
            provenance->axis[axis].length != view->pick[d].count ||
            (next != NO_AXIS && axis != next))
            return false;
        shape->size[shape->ndim++] = view->pick[d].count;
        next = axis + 1;
    }
    *repeats = 1;
    for (int axis = next; next != NO_AXIS && axis < provenance->ndim; axis++)
        *repeats *= provenance->axis[axis].dropped ? 1 : provenance->axis[axis].length;
    const struct box bounds = view_bounds(view, NULL);
    return next != NO_AXIS && box_holds(&coordinate->shape, &bounds);
}

static bool read_doubles(void *coordinate, const struct box *box, void *data, struct error *error)
{
    long double *values = allocate(box_count(box), sizeof *values);
    const bool ok = coordinate_numbers(coordinate, box, values, error);
    for (uint64_t i = 0; i < box_count(box); i++)
        ((struct kept_cell *)data)[i] =
            (struct kept_cell){bits_of_double((double)values[i]), isnan(values[i]) != 0};
    free(values);
    return ok;
}

/* Those of floats, such as the latitudes of a curvilinear grid or of stations. */
static bool add_auxiliary(struct csv *csv, const struct provenance *provenance, const char *name,
                          struct error *error)
{
    enum { UNIT = 4096 };
    const struct input *input = provenance->primary;
    struct coordinate coordinate;
    struct view view;
    struct box shape;
    uint64_t repeats;
    if (!coordinate_named(&coordinate, input, name, NULL) || !coordinate.variable->layout.numeric ||
        !dtype_is_float(coordinate_value_type(&coordinate)) || coordinate.variable->is_dimension ||
        texts_equal(coordinate.variable->path, input->times.path) ||
        !view_in_table(provenance, &coordinate, &view, &shape, &repeats) || box_count(&shape) == 0)
        return true;
    const enum dtype type = dtype_writable(coordinate_value_type(&coordinate));
    struct csv_column *column = csv_add_column(csv, basename(name), type, box_count(&shape));
    const size_t item = sizeof *column->cell;
    const struct view_source source = {item, view_unit(&view, &coordinate.shape, item, UNIT),
                                       allocate(UNIT, item), read_doubles, &coordinate};
    const bool ok = view_read(&view, &shape, &source, column->cell, error);
    for (uint64_t i = 0; i < column->count; i++)
        column->cell[i].bits = element_of_real(type, double_of_bits(column->cell[i].bits));
    column->repeats = repeats;
    csv_take_dates(column, attribute_text(coordinate.variable, "units"),
                   calendar_of(coordinate.variable));
    csv->coordinates++;
    free(source.scratch);
    return ok;
}

/* Only where its axes follow one another. */
static void add_new_grid(struct csv *csv, const struct provenance *provenance)
{
    const struct new_grid *grid = &provenance->grid;
    const int ndim = grid->shape.ndim;
    for (int i = 0; i < 2 && ndim > 0 && grid->axis[ndim - 1] == grid->axis[0] + ndim - 1; i++) {
        struct csv_column *column =
            csv_add_column(csv, i ? "lon" : "lat", DTYPE_FLOAT64, box_count(&grid->shape));
        for (uint64_t k = 0; k < column->count; k++)
            column->cell[k].bits = bits_of_double(grid->centre[i][k]);
        for (int axis = grid->axis[0] + ndim; axis < provenance->ndim; axis++)
            column->repeats *= provenance->axis[axis].dropped ? 1 : provenance->axis[axis].length;
        csv->coordinates++;
    }
}

bool csv_add_auxiliaries(struct csv *csv, const struct provenance *provenance, struct error *error)
{
    add_new_grid(csv, provenance);
    struct text_list names = provenance->primary
                                 ? related_coordinates(provenance->primary->variable)
                                 : (struct text_list){0};
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = add_auxiliary(csv, provenance, names.text[i], error);
    text_list_free(&names);
    return ok;
}

struct phrase csv_cell_text(const struct csv_column *column, uint64_t row)
{
    const uint64_t index = row / column->repeats % column->count;
    return column->cell[index].absent ? (struct phrase){""}
           : column->clock.has_dates  ? date_text(column, index)
                                      : csv_number_text(column->type, cell_number(column, index));
}
