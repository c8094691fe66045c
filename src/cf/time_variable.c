#include "src/cf/time_variable.h"

#include "src/cf/decoding.h"
#include "src/cf/related.h"
#include "src/cf/role.h"
#include "src/format/attribute.h"
#include "src/format/axes.h"
#include "src/format/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* MPAS gives the span of a mean as xtime_startMonthly and xtime_endMonthly, and the like. */
#define MPAS_START "xtime_start"
#define MPAS_END "xtime_end"

static void take(struct variable *variable, int axis, struct times *times)
{
    times_free(times);
    times->path = text_copy(variable->path);
    times->axis = axis;
    times->is_coordinate = axis != NO_AXIS && variable->is_dimension;
    times->is_text = !variable->layout.numeric;
    const char *own = basename(times->path);
    times->is_climatology = !times->is_text && attribute_text(variable, "climatology");
    char *name =
        times->is_text && strncmp(own, MPAS_START, strlen(MPAS_START)) == 0
            ? text_format(MPAS_END "%s", own + strlen(MPAS_START))
            : text_copy(attribute_text(variable, times->is_climatology ? "climatology" : "bounds"));
    const struct variable *bounds = name ? related_variable(variable, name) : NULL;
    times->bounds_path = bounds ? text_copy(bounds->path) : NULL;
    free(name);
}

/* The data's axis that a variable's first axis lies along, or NO_AXIS. */
static int axis_along(struct variable *data, struct variable *variable)
{
    for (int d = 0; axis_name(variable, 0) && d < data->layout.shape.ndim; d++)
        if (texts_equal(axis_name(data, d), axis_name(variable, 0)))
            return d;
    return NO_AXIS;
}

/* The time at which a forecast began is not that of its values. */
static bool holds_valid_times(struct variable *variable)
{
    return variable && holds_dates(variable) &&
           !attribute_starts_with(variable, "standard_name", "forecast");
}

/* As WRF and MPAS name them. */
static bool holds_dates_as_text(const struct variable *variable)
{
    const char *name = variable ? basename(variable->path) : "";
    return variable &&
           (text_has_word("Times xtime", name) ||
            strncmp(name, MPAS_START, strlen(MPAS_START)) == 0) &&
           variable->layout.is_text;
}

/* Takes a variable of `ndim` axes if it suits the data, and any axis that was found before. */
static bool take_if_suited(struct variable *data, struct variable *variable, int ndim,
                           struct times *times)
{
    const int axis = ndim == 1 ? axis_along(data, variable) : NO_AXIS;
    const bool suits = times->path ? axis == times->axis : ndim == 0 || axis != NO_AXIS;
    if (suits)
        take(variable, axis, times);
    return suits;
}

static bool take_auxiliary(struct variable *data, int ndim, struct times *times)
{
    struct text_list names = related_coordinates(data);
    bool found = false;
    /* Of several dates, one that is called time comes first. */
    for (size_t i = !text_list_has(&names, "time"); !found && i <= names.count; i++) {
        struct variable *variable = related_variable(data, i == 0 ? "time" : names.text[i - 1]);
        found = holds_valid_times(variable) && variable->layout.shape.ndim == ndim &&
                take_if_suited(data, variable, ndim, times);
    }
    text_list_free(&names);
    return found;
}

/* The names of a group's variables of dates, in numbers or as text. Many variables of a job may
 * ask, so the file keeps the list. */
static const struct text_list *dated_in(struct variable *group)
{
    static const struct text_list none;
    if (!group)
        return &none;
    char *key = text_format("dates in %s", group->path);
    void **slot = map_slot(&group->file->lists, key);
    struct text_list names = {0};
    free(key);
    if (*slot)
        return *slot;
    struct text_list *dated = *slot = allocate(1, sizeof *dated);
    variable_list(group, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_within(group->path, names.text[i]);
        struct variable *variable = file_link(group->file, path, NULL) == LINK_DIRECT
                                        ? variable_open(group->file, path, NULL, NULL)
                                        : NULL;
        if (holds_dates_as_text(variable) ||
            (holds_valid_times(variable) && variable->kind == VARIABLE_ARRAY))
            text_list_add(dated, "%s", names.text[i]);
        variable_close(variable);
        free(path);
    }
    text_list_free(&names);
    return dated;
}

/* Those beside the data, or if there are none, those in the root. */
static const struct text_list *dated_near(struct variable *data)
{
    struct variable *group = variable_group(data);
    const struct text_list *dated = dated_in(group);
    variable_close(group);
    return dated->count > 0 ? dated : dated_in(file_keep(data->file, "/"));
}

/* Those that are unlimited or called time. Dates along any other, such as those at which stations
 * opened, need not be the times of the values. */
static axis_mask axes_for_time(struct variable *data)
{
    axis_mask axes = 0;
    for (int d = 0; d < data->layout.shape.ndim; d++)
        axes |= (axis_mask)(axis_name(data, d) && (axis_in(data->layout.unlimited, d) ||
                                                   role_of_name(axis_name(data, d)) == ROLE_TIME))
                << d;
    return axes;
}

static bool take_named(struct variable *data, const char *name, bool as_text, axis_mask axes,
                       struct times *times)
{
    struct variable *variable = related_variable(data, name);
    const bool suits = as_text ? holds_dates_as_text(variable)
                               : holds_valid_times(variable) && variable->layout.shape.ndim == 1;
    const int axis = suits ? axis_along(data, variable) : NO_AXIS;
    return axis != NO_AXIS && axis_in(axes, axis) && take_if_suited(data, variable, 1, times);
}

static bool is_all_zeros(struct variable *variable)
{
    struct error ignored;
    long double value = 0;
    for (uint64_t i = 0; value == 0 && i < *variable->layout.shape.size; i++)
        if (!decode_numbers(variable, &(struct box){1, {i}, {1}}, &value, &ignored))
            return false;
    return value == 0;
}

bool time_variable_find(struct variable *data, struct times *times)
{
    bool found = false;
    for (int d = 0; d < data->layout.shape.ndim && !times->path; d++) {
        struct variable *dimension = axis_dimension(data, d);
        if (holds_dates(dimension) && dimension->layout.shape.ndim == 1) {
            take(dimension, d, times);
            found = !is_all_zeros(dimension);
        }
    }
    const axis_mask axes = found         ? 0
                           : times->path ? (axis_mask)1 << times->axis
                                         : axes_for_time(data);
    const struct text_list *dated = axes ? dated_near(data) : dated_in(NULL);
    /* Backwards, since the span of a mean says more than `xtime`, which is its end. */
    for (size_t i = dated->count; !found && i-- > 0;)
        found = take_named(data, dated->text[i], true, axes, times);
    found = found || take_auxiliary(data, 1, times) || take_auxiliary(data, 0, times) ||
            times->path || take_named(data, "time", false, UINT32_MAX, times);
    for (size_t i = 0; !found && i < dated->count; i++)
        found = take_named(data, dated->text[i], false, axes, times);
    return found;
}

bool time_variable_find_durations(struct variable *data, struct times *times)
{
    struct variable *dimension = axis_dimension(data, 0);
    const char *units = units_of_coordinate(dimension);
    const bool found = units && units_measure_time(units) && dimension->layout.numeric &&
                       dimension->layout.shape.ndim == 1;
    if (found)
        take(dimension, 0, times);
    return found;
}

/* Of several dates, only one that is called time will do. */
bool time_variable_find_lone(struct variable *data, struct times *times)
{
    const struct text_list *dated = dated_near(data);
    for (size_t i = 0; i < dated->count && !times->path; i++) {
        struct variable *variable = related_variable(data, dated->text[i]);
        if (holds_dates(variable) && variable->layout.shape.ndim <= 1 &&
            box_count(&variable->layout.shape) == 1 &&
            (dated->count == 1 || role_of_name(dated->text[i]) == ROLE_TIME))
            take(variable, NO_AXIS, times);
    }
    return times->path != NULL;
}

bool time_variable_exists_near(struct variable *data)
{
    return dated_near(data)->count > 0;
}

bool time_variable_find_like(struct variable *data, const struct times *first, struct times *times)
{
    struct variable *variable = file_keep(data->file, first->path);
    if (variable && variable->kind == VARIABLE_ARRAY && !variable->is_bare &&
        (!first->is_coordinate || variables_are_one(axis_dimension(data, first->axis), variable)))
        take(variable, first->axis, times);
    else
        time_variable_find(data, times);
    return times->path && times->axis == first->axis;
}

static bool read_texts(struct variable *variable, const struct box *piece,
                       const struct clock *clock, instant *instants, struct error *error)
{
    struct text_list texts = {0};
    bool ok = decode_labels(variable, *piece->start, *piece->size, &texts, error);
    for (size_t i = 0; ok && i < texts.count; i++)
        if (!calendar_parse_instant(clock->calendar, texts.text[i], &instants[i]))
            instants[i] = NO_INSTANT;
    text_list_free(&texts);
    return ok;
}

/* Deals the variable's instants out to `ways` sequences in turn. */
static bool read_instants(struct variable *variable, const struct clock *clock, int ways,
                          struct sequence *instants, instant *precision, struct error *error)
{
    enum { LEAST_PIECE = 1 << 16 };
    const struct box shape = decoded_shape(variable, &variable->layout.shape);
    const struct grid pieces =
        grid_of_slabs(&shape, MAX(variable->layout.filters > 0
                                      ? MIN(box_count(&variable->layout.chunk), 8 * LEAST_PIECE)
                                      : 0,
                                  LEAST_PIECE));
    if (box_count(&shape) > (uint64_t)ways * MAX_TIMES)
        return FAIL(error, "it has more than %d elements", MAX_TIMES);
    long double *numbers = allocate(box_count(&pieces.first), sizeof *numbers);
    instant *piece_instants = allocate(box_count(&pieces.first), sizeof *piece_instants);
    bool ok = true;
    for (uint64_t i = 0, done = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        const uint64_t count = box_count(&piece);
        ok = variable->layout.numeric ? decode_numbers(variable, &piece, numbers, error)
                                      : read_texts(variable, &piece, clock, piece_instants, error);
        if (variable->layout.numeric)
            clock_instants(clock, numbers, count, decoded_type(variable), piece_instants,
                           precision);
        for (uint64_t k = 0; ok && k < count; k++)
            sequence_add(&instants[done++ % ways], piece_instants[k]);
    }
    free(piece_instants);
    free(numbers);
    return ok;
}

/* The bounds have the units of the times, unless they state their own. */
static bool read_pairs(struct variable *bounds, struct times *times)
{
    const char *units = attribute_text(bounds, "units");
    const struct box *shape = &bounds->layout.shape;
    struct clock clock = times->clock;
    struct error ignored;
    return shape->ndim > 0 && shape->size[shape->ndim - 1] == 2 &&
           (!holds_dates(bounds) || strcmp(units, times->units) == 0 ||
            (clock_parse(units, times->calendar, &clock, &ignored) && times->clock.has_dates)) &&
           read_instants(bounds, &clock, 2, times->bounds, &times->precision, &ignored);
}

/* A step that has a start and an end is stamped in the middle. */
static bool read_ends(struct variable *ends, struct times *times)
{
    struct error ignored;
    if (!read_instants(ends, &times->clock, 1, &times->bounds[1], &times->precision, &ignored) ||
        times->bounds[1].count != times->count)
        return false;
    times->bounds[0] = times->value;
    times->value = (struct sequence){0};
    for (uint64_t i = 0; i < times->count; i++) {
        const instant start = sequence_at(&times->bounds[0], i),
                      end = sequence_at(&times->bounds[1], i);
        sequence_add(&times->value,
                     start == NO_INSTANT || end == NO_INSTANT ? start : (start + end) / 2);
    }
    return true;
}

/* Bounds that are absent, of another shape or not all there are passed over. */
static void read_bounds(struct variable *bounds, struct times *times)
{
    times->has_bounds = bounds && (times->is_text ? read_ends : read_pairs)(bounds, times) &&
                        times->bounds[1].count == times->count;
    for (uint64_t i = 0; times->has_bounds && i < times->count; i++)
        times->has_bounds = times_bound(times, i, 0) != NO_INSTANT;
}

/* Dates as text are written out as seconds since the start of their first year. */
static void make_up_units(struct times *times)
{
    const enum calendar calendar = times->clock.calendar;
    struct error ignored;
    if (!times->clock.has_dates || times->count == 0 || times_at(times, 0) == NO_INSTANT)
        return;
    free(times->units);
    times->units = text_format(
        "seconds since %04" PRId64 "-01-01 00:00:00",
        calendar_written_year(calendar, calendar_date(calendar, times_at(times, 0)).year));
    clock_parse(times->units, times->calendar, &times->clock, &ignored);
}

bool time_variable_read(struct variable *data, struct times *times, struct error *error)
{
    struct variable *time = file_keep(data->file, times->path);
    struct error ignored;
    bool ok =
        (time || FAIL(error, "it is missing")) &&
        (decoded_shape(time, &time->layout.shape).ndim <= 1 || FAIL(error, "it has several axes"));
    if (ok) {
        times->units =
            text_copy(times->is_text ? "seconds since 1970-01-01" : attribute_text(time, "units"));
        times->calendar = text_copy(calendar_of(time));
        ok = times->units || FAIL(error, "it has no units");
    }
    if (ok)
        clock_parse(times->units, times->calendar, &times->clock, &ignored);
    times->are_read = ok =
        ok && read_instants(time, &times->clock, 1, &times->value, &times->precision, error);
    times->count = times->value.count;
    if (ok && times->is_text)
        make_up_units(times);
    if (ok && times->bounds_path)
        read_bounds(file_keep(data->file, times->bounds_path), times);
    return ok || FAIL_WITHIN(error, "its time coordinate %s", times->path);
}
