#include "src/storage/axis.h"

#include "src/storage/dimensions.h"
#include "src/storage/labels.h"

#include <stdlib.h>
#include <sys/param.h>

enum role axis_role_of_variable(hid_t variable, const char *name)
{
    char *text[] = {attribute_text(variable, "units"), attribute_text(variable, "standard_name"),
                    attribute_text(variable, "axis"), attribute_text(variable, "positive")};
    const enum role role =
        role_of(&(struct role_evidence){name, text[0], text[1], text[2], text[3]});
    for (size_t i = 0; i < COUNT_OF(text); i++)
        free(text[i]);
    return role;
}

enum role axis_role(struct input *input, int axis)
{
    const int own = axis - input_new_axes(input);
    const char *name = input->axis_name[axis];
    hid_t scale = name && own >= 0 ? dimensions_scale(input->dataset.id, own) : H5I_INVALID_HID;
    const enum role role = scale >= 0 ? axis_role_of_variable(scale, name) : role_of_name(name);
    h5_close(scale);
    return role == ROLE_NONE && name && input_has_times_along(input, axis) ? ROLE_TIME : role;
}

struct axis_line axis_line_of(const struct companion *variable, struct pick pick, enum role role)
{
    return (struct axis_line){NULL, variable, {1, {pick}, {0}}, role};
}

struct axis_line axis_line_of_times(const struct times *times, struct pick pick)
{
    return (struct axis_line){times, NULL, {1, {pick}, {0}}, ROLE_TIME};
}

bool axis_line_is_whole(const struct axis_line *line)
{
    const struct box shape = line->times ? (struct box){1, {0}, {line->times->count}}
                                         : labels_value_shape(line->variable),
                     seen = view_bounds(&line->view, NULL);
    return box_holds(&shape, &seen);
}

static bool read_labels(const struct companion *variable, const struct pick *pick,
                        struct text_list *labels, struct error *error)
{
    if (pick_is_range(pick))
        return labels_read(variable, pick->start, pick->count, labels, error);
    const struct box bounds = view_bounds(&(struct view){1, {*pick}, {0}}, NULL);
    struct text_list all = {0};
    const bool ok = labels_read(variable, *bounds.start, *bounds.size, &all, error);
    for (uint64_t i = 0; ok && i < pick->count; i++)
        text_list_add(labels, "%s", all.text[pick_index(pick, i) - *bounds.start]);
    text_list_free(&all);
    return ok;
}

/* For dates other than an input's own times, such as those at which forecasts began. */
static void turn_into_times(hid_t variable, struct coordinate *coordinate)
{
    struct times *times = coordinate->own_times = allocate(1, sizeof *times);
    struct error ignored;
    *times = (struct times){.units = text_format("%s", coordinate->units),
                            .calendar = time_variable_calendar(variable),
                            .count = coordinate->count,
                            .value = allocate(coordinate->count, sizeof *times->value)};
    clock_parse(times->units, times->calendar, &times->clock, &ignored);
    clock_instants(&times->clock, coordinate->number, times->count, coordinate->type, times->value,
                   &times->precision);
    coordinate->kind = COORDINATE_TIMES;
    coordinate->times = times;
    coordinate->pick = pick_range(0, times->count);
}

bool axis_line_read(const struct axis_line *line, uint64_t first, uint64_t count,
                    struct coordinate *coordinate, struct error *error)
{
    const struct companion *variable = line->variable;
    *coordinate = (struct coordinate){COORDINATE_TIMES, line->role, count, .times = line->times};
    if (!axis_line_is_whole(line))
        return FAIL(error, "it is shorter than the variable");
    coordinate->pick = pick_part(&line->view.pick[view_own_axis(&line->view, 0)], first, 1, count);
    if (line->times)
        return true;
    coordinate->kind = variable->dataset.layout.numeric ? COORDINATE_NUMBERS : COORDINATE_LABELS;
    if (coordinate->kind == COORDINATE_LABELS)
        return read_labels(variable, &coordinate->pick, &coordinate->labels, error);
    coordinate->number = allocate(count, sizeof *coordinate->number);
    coordinate->type = companion_value_type(variable);
    coordinate->units = attribute_text(variable->dataset.id, "units");
    if (!companion_numbers_along(variable, &line->view, first, count, coordinate->number, error))
        return false;
    if (coordinate->units && units_are_dates(coordinate->units))
        turn_into_times(variable->dataset.id, coordinate);
    return true;
}

static bool read_both(const struct axis_line *a, const struct axis_line *b, uint64_t first,
                      uint64_t count, struct coordinate both[2], struct error *error)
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
        struct coordinate both[2] = {0};
        struct error error;
        text = read_both(a, b, first, MIN(count - first, PIECE), both, &error)
                   ? coordinates_differ(&both[0], &both[1], first)
                   : text_format("one cannot be read: %s", error.text);
        coordinate_free(&both[0]);
        coordinate_free(&both[1]);
    }
    return text;
}

bool axis_lines_reorder(const struct axis_line *a, const struct axis_line *b, uint64_t *position)
{
    struct coordinate both[2] = {0};
    struct error ignored;
    const bool ok = read_both(a, b, 0, view_count(&a->view), both, &ignored) &&
                    coordinates_reorder(&both[0], &both[1], position);
    coordinate_free(&both[0]);
    coordinate_free(&both[1]);
    return ok;
}
