#include "src/array/axis.h"

#include "src/cf/decoding.h"
#include "src/cf/related.h"
#include "src/cf/time_variable.h"
#include "src/core/parse.h"

#include <sys/param.h>

enum role axis_role(struct input *input, int axis)
{
    const int own = axis - input_new_axes(input);
    const char *name = input->axis_name[axis];
    struct variable *scale = name && own >= 0 ? axis_dimension(input->variable, own) : NULL;
    const enum role role = scale ? role_of_variable(scale, name) : role_of_name(name);
    return role == ROLE_NONE && name && input_has_times_along(input, axis) ? ROLE_TIME : role;
}

struct axis_line axis_line_of(const struct coordinate *variable, struct pick pick, enum role role)
{
    return (struct axis_line){NULL, variable, {1, {pick}, {0}}, role};
}

struct axis_line axis_line_of_times(const struct times *times, struct pick pick)
{
    return (struct axis_line){times, NULL, {1, {pick}, {0}}, ROLE_TIME};
}

bool axis_line_is_whole(const struct axis_line *line)
{
    const struct box shape = line->times
                                 ? (struct box){1, {0}, {line->times->count}}
                                 : decoded_shape(line->variable->variable, &line->variable->shape),
                     seen = view_bounds(&line->view, NULL);
    return box_holds(&shape, &seen);
}

static bool read_labels(const struct coordinate *variable, const struct pick *pick,
                        struct text_list *labels, struct error *error)
{
    if (pick_is_range(pick))
        return coordinate_labels(variable, pick->start, pick->count, labels, error);
    const struct box bounds = view_bounds(&(struct view){1, {*pick}, {0}}, NULL);
    struct text_list all = {0};
    const bool ok = coordinate_labels(variable, *bounds.start, *bounds.size, &all, error);
    for (uint64_t i = 0; ok && i < pick->count; i++)
        text_list_add(labels, "%s", all.text[pick_index(pick, i) - *bounds.start]);
    text_list_free(&all);
    return ok;
}

bool axis_line_read(const struct axis_line *line, uint64_t first, uint64_t count,
                    struct axis_values *coordinate, struct error *error)
{
    const struct coordinate *variable = line->variable;
    *coordinate = (struct axis_values){AXIS_TIMES, line->role, count, .times = line->times};
    if (!axis_line_is_whole(line))
        return FAIL(error, "it is shorter than the variable");
    coordinate->pick = pick_part(&line->view.pick[view_own_axis(&line->view, 0)], first, 1, count);
    if (line->times)
        return true;
    coordinate->kind = variable->variable->layout.numeric ? AXIS_NUMBERS : AXIS_LABELS;
    if (coordinate->kind == AXIS_LABELS)
        return read_labels(variable, &coordinate->pick, &coordinate->labels, error);
    coordinate->number = allocate(count, sizeof *coordinate->number);
    coordinate->type = coordinate_value_type(variable);
    coordinate->units = text_copy(units_of_coordinate(variable->variable));
    if (!coordinate_numbers_along(variable, &line->view, first, count, coordinate->number, error))
        return false;
    axis_values_take_dates(coordinate, calendar_of(variable->variable));
    return true;
}

static bool read_both(const struct axis_line *a, const struct axis_line *b, uint64_t first,
                      uint64_t count, struct axis_values both[2], struct error *error)
{
    return axis_line_read(a, first, count, &both[0], error) &&
           axis_line_read(b, first, count, &both[1], error);
}

/* Pieces overlap by one value, so that none is without a neighbour to tell its spacing. */
char *axis_lines_differ(const struct axis_line *a, const struct axis_line *b)
{
    enum { PIECE = 8192 };
    const uint64_t count = view_count(&a->view);
    char *text = NULL;
    for (uint64_t first = 0; !text && (first == 0 || first + 1 < count); first += PIECE - 1) {
        struct axis_values both[2] = {0};
        struct error error;
        text = read_both(a, b, first, MIN(count - first, PIECE), both, &error)
                   ? axis_values_differ(&both[0], &both[1], first)
                   : text_format("one cannot be read: %s", error.text);
        axis_values_free(&both[0]);
        axis_values_free(&both[1]);
    }
    return text;
}

bool axis_lines_reorder(const struct axis_line *a, const struct axis_line *b, uint64_t *position)
{
    struct axis_values both[2] = {0};
    struct error ignored;
    const bool ok = read_both(a, b, 0, view_count(&a->view), both, &ignored) &&
                    axis_values_reorder(&both[0], &both[1], position);
    axis_values_free(&both[0]);
    axis_values_free(&both[1]);
    return ok;
}

bool variable_has_axis(struct variable *variable, const char *word, bool is_grouped)
{
    const int ndim = variable->layout.shape.ndim;
    struct times times = {0};
    int axis;
    bool has = parse_axis_number(word, ndim, &axis) && axis != NO_AXIS;
    for (int d = 0; d < ndim && !has; d++) {
        const char *name = axis_name(variable, d);
        struct variable *dimension =
            role_of_name(word) != ROLE_NONE ? axis_dimension(variable, d) : NULL;
        has = texts_equal(name, word) || texts_equal(axis_label(variable, d), word) ||
              (dimension && role_of_variable(dimension, name) == role_of_name(word));
    }
    has =
        has || ((is_grouped || strcmp(word, "time") == 0) && time_variable_find(variable, &times) &&
                times.axis != NO_AXIS && times_are_called(&times, word));
    times_free(&times);
    return has;
}
