#include "src/array/coordinate.h"

#include "src/cf/decoding.h"
#include "src/cf/related.h"
#include "src/format/file.h"

#include <stdlib.h>

struct coordinate coordinate_of_variable(struct variable *variable)
{
    struct coordinate coordinate = {variable, variable->layout.shape, .joined = NO_AXIS};
    for (int d = 0; d < MAX_NDIM; d++)
        coordinate.axis[d] = NO_AXIS;
    return coordinate;
}

static void add_first_axis(struct coordinate *coordinate)
{
    struct box *shape = &coordinate->shape;
    memmove(shape->size + 1, shape->size, shape->ndim * sizeof *shape->size);
    memmove(coordinate->axis + 1, coordinate->axis, shape->ndim++ * sizeof *coordinate->axis);
    coordinate->axis[0] = 0;
}

/* Of the variable's own units, or else of its parent's. Gives those, or null unless they are dates.
 */
static const char *find_clock(struct variable *variable, struct variable *parent,
                              struct clock *clock)
{
    struct variable *described = holds_dates(variable) ? variable : parent;
    struct error ignored;
    if (!holds_dates(described))
        return NULL;
    clock_parse(attribute_text(described, "units"),
                calendar_of(attribute_exists(variable, "calendar") ? variable : parent), clock,
                &ignored);
    return attribute_text(described, "units");
}

/* Files that are stacked by their one time give that time an axis. Dates are converted to the units
 * of the first file's variable, and bounds to those of its parent. */
static void join(struct coordinate *coordinate, const struct input *input,
                 const struct coordinate *parent)
{
    const struct times *times = &input->times;
    const char *path = coordinate->variable->path;
    if (!input->series || (input->series->members == 1 && !input->series->stacked))
        return;
    if (input->series->has_times && !times->is_text)
        coordinate->held = texts_equal(path, times->path) ? IS_TIMES
                           : texts_equal(path, times->bounds_path) && times->has_bounds
                               ? IS_TIME_BOUNDS
                               : IS_STORED;
    if (coordinate->held != IS_STORED && input->series->stacked &&
        coordinate->shape.ndim == (coordinate->held == IS_TIME_BOUNDS))
        add_first_axis(coordinate);
    else if (coordinate->held != IS_STORED && input->series->stacked)
        coordinate->axis[0] = 0;
    for (int d = coordinate->shape.ndim - 1; d >= 0; d--)
        if (coordinate->axis[d] == input->parts.axis)
            coordinate->joined = d;
    if (coordinate->joined == NO_AXIS) {
        coordinate->held = IS_STORED;
        return;
    }
    coordinate->input = input;
    coordinate->shape.size[coordinate->joined] = input->shape.size[input->parts.axis];

    struct variable *described = parent ? parent->variable : coordinate->variable;
    if (find_clock(described, described, &coordinate->clock) &&
        coordinate->variable->layout.numeric)
        coordinate->dated_by = described->path;
    if (coordinate->held != IS_STORED)
        coordinate->clock = times->clock;
}

bool coordinate_named(struct coordinate *coordinate, const struct input *input, const char *name,
                      const struct coordinate *parent)
{
    struct variable *variable = related_variable(parent ? parent->variable : input->variable, name);
    if (!variable)
        return false;
    *coordinate = coordinate_of_variable(variable);
    for (int d = 0; d < coordinate->shape.ndim; d++)
        for (int a = input->shape.ndim - 1; axis_name(variable, d) && a >= input_new_axes(input);
             a--)
            if (texts_equal(input->axis_name[a], axis_name(variable, d)))
                coordinate->axis[d] = a;
    join(coordinate, input, parent);
    return true;
}

bool coordinate_of_role(struct coordinate *coordinate, const struct input *input, enum role role)
{
    char *name = related_of_role(input->variable, role);
    *coordinate = (struct coordinate){0};
    const bool has = name && coordinate_named(coordinate, input, name, NULL);
    free(name);
    return has;
}

bool coordinates_lie_alike(const struct coordinate *a, const struct coordinate *b)
{
    bool alike = box_equal(&a->shape, &b->shape);
    for (int d = 0; alike && d < a->shape.ndim; d++)
        alike = a->axis[d] == b->axis[d] && a->axis[d] != NO_AXIS;
    return alike;
}

bool coordinate_of_dimension(struct coordinate *coordinate, const struct input *input, int axis)
{
    if (axis < input_new_axes(input))
        return input->series->has_times &&
               coordinate_named(coordinate, input, input->times.path, NULL);
    struct variable *dimension = axis_dimension(input->variable, axis - input_new_axes(input));
    if (!dimension || dimension->is_bare || dimension->layout.shape.ndim != 1)
        return false;
    *coordinate = coordinate_of_variable(dimension);
    coordinate->axis[0] = axis;
    join(coordinate, input, NULL);
    return true;
}

bool coordinate_of_characters(struct coordinate *coordinate, const struct input *input, int axis)
{
    return input->axis_name[axis] &&
           coordinate_named(coordinate, input, input->axis_name[axis], NULL) &&
           labels_are_rows(coordinate->variable);
}

/* The one that the CF conventions mark with `cf_role`, or else the first that holds names. Dates as
 * text are times, and no names. */
static bool find_identifiers(struct coordinate *coordinate, const struct input *input, int axis,
                             bool by_role)
{
    struct text_list names = text_words(attribute_text(input->variable, "coordinates"), " ");
    bool found = false;
    for (size_t i = 0; !found && i < names.count; i++)
        found = coordinate_named(coordinate, input, names.text[i], NULL) &&
                decoded_shape(coordinate->variable, &coordinate->shape).ndim == 1 &&
                *coordinate->axis == axis &&
                (by_role ? attribute_exists(coordinate->variable, "cf_role")
                         : coordinate->variable->layout.is_text &&
                               !text_has_word("Times xtime", names.text[i]));
    text_list_free(&names);
    return found;
}

bool coordinate_of_axis(struct coordinate *coordinate, const struct input *input, int axis)
{
    return coordinate_of_dimension(coordinate, input, axis) ||
           coordinate_of_characters(coordinate, input, axis) ||
           find_identifiers(coordinate, input, axis, true) ||
           find_identifiers(coordinate, input, axis, false);
}

enum dtype coordinate_value_type(const struct coordinate *coordinate)
{
    return coordinate_is_converted(coordinate) ? DTYPE_FLOAT64 : decoded_type(coordinate->variable);
}

/* The coordinate's variable in one file of the series. The caller closes it. */
static struct variable *open_in_file(const struct coordinate *coordinate,
                                     const struct mapping *mapping, struct error *error)
{
    struct file *file = file_open(NULL, mapping->file, error);
    struct variable *own =
        file ? variable_open(file, coordinate->variable->path, NULL, error) : NULL;
    if (file && !own)
        error_set(error, STATUS_FAILED, "it is missing");
    file_close(file);
    return own;
}

static bool find_conversion(struct variable *from, struct variable *to, struct conversion *by,
                            struct error *error)
{
    const char *units[2] = {attribute_text(from, "units"), attribute_text(to, "units")};
    *by = (struct conversion){1, 0};
    return !units_are_stated(units[0]) || !units_are_stated(units[1]) ||
           units_convert(units[0], units[1], by) ||
           FAIL(error, "its units are %s, but the first file's are %s", units[0], units[1]);
}

static bool are_stored_alike(struct variable *a, struct variable *b)
{
    struct encoding encoding[2] = {{.type = a->layout.type}, {.type = b->layout.type}};
    struct conversion by;
    struct error ignored;
    if (!conventions_read(a, &encoding[0], &ignored) ||
        !conventions_read(b, &encoding[1], &ignored))
        return false;
    const struct valid_range valid[2] = {conventions_valid_range(a, &encoding[0]),
                                         conventions_valid_range(b, &encoding[1])};
    return a->layout.type == b->layout.type && valid[0].lowest == valid[1].lowest &&
           valid[0].highest == valid[1].highest &&
           encodings_mark_alike(&encoding[0], &encoding[1]) &&
           conventions_pack_alike(&encoding[0], &encoding[1]) &&
           find_conversion(a, b, &by, &ignored) && !conversion_changes(by);
}

void coordinate_compare_files(struct coordinate *coordinate)
{
    struct error ignored;
    for (size_t i = 0;
         coordinate->input && coordinate->variable->layout.numeric &&
         !coordinate_is_converted(coordinate) && i < coordinate->input->parts.mappings.count;
         i++) {
        struct variable *own =
            open_in_file(coordinate, &coordinate->input->parts.mappings.mapping[i], &ignored);
        coordinate->files_differ = !own || !are_stored_alike(own, coordinate->variable);
        variable_close(own);
    }
}

/* Reads a box of one file's variable to `data`. */
typedef bool file_reader(const struct coordinate *coordinate, struct variable *own,
                         const struct box *box, void *data, struct error *error);

static bool read_elements(const struct coordinate *coordinate, struct variable *own,
                          const struct box *box, void *data, struct error *error)
{
    const struct layout *first = &coordinate->variable->layout;
    return ((own->layout.item_bytes == first->item_bytes &&
             own->layout.text_varies == first->text_varies &&
             own->layout.is_text == first->is_text) ||
            FAIL(error, "its type is not that in the first file")) &&
           variable_read(own, box, data, error);
}

static bool read_labels(const struct coordinate *coordinate, struct variable *own,
                        const struct box *box, void *labels, struct error *error)
{
    (void)coordinate;
    return decode_labels(own, *box->start, *box->size, labels, error);
}

static bool read_dates(const struct coordinate *coordinate, struct variable *own,
                       const struct box *box, void *data, struct error *error)
{
    long double *values = data;
    struct clock clock;
    const char *units = find_clock(own, file_keep(own->file, coordinate->dated_by), &clock);
    const bool can_convert =
        units && (clock.has_dates && coordinate->clock.has_dates
                      ? calendars_agree(clock.calendar, coordinate->clock.calendar)
                      : texts_equal(units, attribute_text(file_keep(coordinate->variable->file,
                                                                    coordinate->dated_by),
                                                          "units")));
    const bool ok =
        (can_convert || FAIL(error, "its units or calendar differ from the first file's")) &&
        decode_numbers(own, box, values, error);
    const enum dtype type = decoded_type(own);
    for (uint64_t i = 0; ok && i < box_count(box); i++)
        values[i] = clock_number(&coordinate->clock, clock_instant(&clock, values[i], type));
    return ok;
}

static bool read_numbers(const struct coordinate *coordinate, struct variable *own,
                         const struct box *box, void *data, struct error *error)
{
    long double *values = data;
    struct conversion by;
    const bool ok = find_conversion(own, coordinate->variable, &by, error) &&
                    decode_numbers(own, box, values, error);
    for (uint64_t i = 0; ok && conversion_changes(by) && i < box_count(box); i++)
        values[i] = values[i] * by.factor + by.shift;
    return ok;
}

/* Its other axes must have the same lengths in every file, or a part of it would be lost. */
static bool check_shape(const struct coordinate *coordinate, const struct box *shape,
                        const struct box *wanted, struct error *error)
{
    bool fits = shape->ndim == wanted->ndim;
    for (int d = 0; fits && d < shape->ndim; d++)
        fits = d == coordinate->joined || shape->size[d] == coordinate->shape.size[d];
    if (!fits)
        return FAIL(error, "its shape %s does not continue %s in %s", box_describe(shape).text,
                    box_describe(&coordinate->variable->layout.shape).text,
                    coordinate->variable->file->path);
    return box_holds(shape, wanted) || FAIL(error, "it is shorter than the variable");
}

/* With an `item_bytes` of 0, each file's reader gets `data` itself. */
static bool read_joined(const struct coordinate *coordinate, file_reader *read, size_t item_bytes,
                        const struct box *box, void *data, struct error *error)
{
    const struct mappings *mappings = &coordinate->input->parts.mappings;
    const int d = coordinate->joined, axis = coordinate->input->parts.axis;
    bool ok = true;
    for (const struct mapping *mapping = mappings->mapping;
         ok && mapping < mappings->mapping + mappings->count; mapping++) {
        struct box here = *box;
        here.start[d] = mapping->bounds.start[axis];
        here.size[d] = mapping->bounds.size[axis];
        if (!box_meets(&here, box))
            continue;
        struct box part = box_intersect(&here, box), there = part;
        there.start[d] += mapping->first - here.start[d];
        void *own_data = allocate(box_count(&part), item_bytes + !item_bytes);
        struct variable *own = open_in_file(coordinate, mapping, error);
        const struct box shape = !own             ? there
                                 : item_bytes > 0 ? own->layout.shape
                                                  : decoded_shape(own, &own->layout.shape);
        ok = (own && check_shape(coordinate, &shape, &there, error) &&
              read(coordinate, own, &there, item_bytes > 0 ? own_data : data, error)) ||
             FAIL_WITHIN(error, "%s:%s", mapping->file, coordinate->variable->path);
        if (item_bytes > 0)
            box_copy(&part, item_bytes, &part, own_data, box, data);
        variable_close(own);
        free(own_data);
    }
    return ok;
}

bool coordinate_elements(const struct coordinate *coordinate, const struct box *box, void *data,
                         struct error *error)
{
    return coordinate->input
               ? read_joined(coordinate, read_elements, coordinate->variable->layout.item_bytes,
                             box, data, error)
               : variable_read(coordinate->variable, box, data, error);
}

bool coordinate_labels(const struct coordinate *coordinate, uint64_t first, uint64_t count,
                       struct text_list *labels, struct error *error)
{
    return coordinate->joined == 0
               ? read_joined(coordinate, read_labels, 0, &(struct box){1, {first}, {count}}, labels,
                             error)
               : decode_labels(coordinate->variable, first, count, labels, error);
}

bool coordinate_numbers(const struct coordinate *coordinate, const struct box *box,
                        long double *values, struct error *error)
{
    if (!coordinate->input)
        return decode_numbers(coordinate->variable, box, values, error);
    if (coordinate->held == IS_STORED)
        return read_joined(coordinate, coordinate->dated_by ? read_dates : read_numbers,
                           sizeof *values, box, values, error);
    const struct times *times = &coordinate->input->times;
    for (struct runs run = runs_of(box, &coordinate->shape, box); runs_next(&run);)
        for (uint64_t i = 0, at = run.from; i < run.length; i++, at++)
            values[run.to + i] =
                clock_number(&coordinate->clock, coordinate->held == IS_TIMES
                                                     ? times_at(times, at)
                                                     : times_bound(times, at / 2, at % 2));
    return true;
}

static bool read_for_view(void *coordinate, const struct box *box, void *data, struct error *error)
{
    return coordinate_numbers(coordinate, box, data, error);
}

bool coordinate_numbers_along(const struct coordinate *coordinate, const struct view *view,
                              uint64_t first, uint64_t count, long double *values,
                              struct error *error)
{
    enum { UNIT = 1024 };
    const struct box bounds = view_bounds(view, &(struct box){1, {first}, {count}});
    if (!box_holds(&coordinate->shape, &bounds))
        return FAIL(error, "it is shorter than the variable");
    long double scratch[UNIT];
    const struct view_source source = {sizeof *scratch,
                                       view_unit(view, &coordinate->shape, sizeof *scratch, UNIT),
                                       scratch, read_for_view, (void *)coordinate};
    return view_read(view, &(struct box){1, {first}, {count}}, &source, values, error);
}
