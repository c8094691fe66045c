#include "src/storage/time_variable.h"

#include "src/cf/role.h"
#include "src/storage/dimensions.h"
#include "src/storage/labels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* MPAS gives the span of a mean as xtime_startMonthly and xtime_endMonthly, and the like. */
#define MPAS_START "xtime_start"
#define MPAS_END "xtime_end"

static char *path_of_named(hid_t variable, const char *name)
{
    hid_t named = name ? companion_find(variable, name) : H5I_INVALID_HID;
    char *path = named >= 0 ? h5_name(H5Iget_name, named) : NULL;
    h5_close(named);
    return path;
}

static struct layout layout_of(hid_t dataset)
{
    struct layout layout;
    struct error ignored;
    layout_read(dataset, &layout, &ignored);
    return layout;
}

static void take(hid_t variable, int axis, struct times *times)
{
    times_free(times);
    times->path = h5_name(H5Iget_name, variable);
    times->axis = axis;
    times->is_coordinate = axis != NO_AXIS && dimensions_is_scale(variable);
    times->is_text = !layout_of(variable).numeric;
    const char *own = basename(times->path);
    char *name = times->is_text && strncmp(own, MPAS_START, strlen(MPAS_START)) == 0
                     ? text_format(MPAS_END "%s", own + strlen(MPAS_START))
                     : attribute_text(variable, "climatology");
    times->is_climatology = name && !times->is_text;
    if (!name)
        name = attribute_text(variable, "bounds");
    times->bounds_path = path_of_named(variable, name);
    free(name);
}

/* The dataset's axis that a variable's first axis lies along, or NO_AXIS. */
static int axis_along(hid_t dataset, hid_t variable)
{
    char *own = dimensions_name(variable, 0, NULL);
    int axis = NO_AXIS;
    for (int d = layout_of(dataset).shape.ndim - 1; own && d >= 0; d--) {
        char *name = dimensions_name(dataset, d, NULL);
        axis = texts_equal(name, own) ? d : axis;
        free(name);
    }
    free(own);
    return axis;
}

/* The time at which a forecast began is not that of its values. */
static bool holds_valid_times(hid_t variable)
{
    return variable >= 0 && companion_holds_dates(variable) &&
           !attribute_starts_with(variable, "standard_name", "forecast");
}

/* As WRF and MPAS name them. */
static bool holds_dates_as_text(hid_t variable, const char *name)
{
    return (strcmp(name, "Times") == 0 || strcmp(name, "xtime") == 0 ||
            strncmp(name, MPAS_START, strlen(MPAS_START)) == 0) &&
           strcmp(layout_of(variable).type_name, "string") == 0;
}

/* Takes a variable of `ndim` axes if it suits the dataset, and any axis that was found before. */
static bool take_if_suited(hid_t dataset, hid_t variable, int ndim, struct times *times)
{
    const int axis = ndim == 1 ? axis_along(dataset, variable) : NO_AXIS;
    const bool suits = times->path ? axis == times->axis : ndim == 0 || axis != NO_AXIS;
    if (suits)
        take(variable, axis, times);
    return suits;
}

static bool take_auxiliary(hid_t dataset, int ndim, struct times *times)
{
    char *list = companion_coordinates(dataset), *rest = list;
    bool found = false;
    for (const char *name; !found && (name = strsep(&rest, " "));) {
        hid_t variable = companion_find(dataset, name);
        found = holds_valid_times(variable) && layout_of(variable).shape.ndim == ndim &&
                take_if_suited(dataset, variable, ndim, times);
        h5_close(variable);
    }
    free(list);
    return found;
}

/* The variables of dates in one group. */
struct dated {
    struct text_list numbers, texts;
};

static herr_t note_dated(hid_t group, const char *name, const H5L_info_t *info, void *data)
{
    struct dated *dated = data;
    hid_t object =
        info->type == H5L_TYPE_HARD ? H5Oopen(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET) {
        if (holds_dates_as_text(object, name))
            text_list_add(&dated->texts, "%s", name);
        else if (holds_valid_times(object))
            text_list_add(&dated->numbers, "%s", name);
    }
    h5_close(object);
    return 0;
}

/* Those beside the dataset, or if there are none, those in the root. */
static struct dated dated_near(hid_t dataset)
{
    struct dated dated = {0};
    char *path = h5_name(H5Iget_name, dataset);
    *basename(path) = '\0';
    H5Literate_by_name(dataset, path, H5_INDEX_NAME, H5_ITER_INC, NULL, note_dated, &dated,
                       H5P_DEFAULT);
    if (dated.numbers.count + dated.texts.count == 0 && strcmp(path, "/") != 0)
        H5Literate_by_name(dataset, "/", H5_INDEX_NAME, H5_ITER_INC, NULL, note_dated, &dated,
                           H5P_DEFAULT);
    free(path);
    return dated;
}

static void dated_free(struct dated *dated)
{
    text_list_free(&dated->numbers);
    text_list_free(&dated->texts);
}

/* Those that are unlimited or called time. Dates along any other, such as those at which stations
 * opened, need not be the times of the values. */
static axis_mask axes_for_time(hid_t dataset)
{
    const struct layout layout = layout_of(dataset);
    axis_mask axes = 0;
    for (int d = 0; d < layout.shape.ndim; d++) {
        char *name = dimensions_name(dataset, d, NULL);
        axes |=
            (axis_mask)(name && (axis_in(layout.unlimited, d) || role_of_name(name) == ROLE_TIME))
            << d;
        free(name);
    }
    return axes;
}

static bool take_named(hid_t dataset, const char *name, axis_mask axes, struct times *times)
{
    hid_t variable = companion_find(dataset, name);
    const bool is_text = variable >= 0 && holds_dates_as_text(variable, name);
    const int axis = is_text || (holds_valid_times(variable) && layout_of(variable).shape.ndim == 1)
                         ? axis_along(dataset, variable)
                         : NO_AXIS;
    const bool found =
        axis != NO_AXIS && axis_in(axes, axis) && take_if_suited(dataset, variable, 1, times);
    h5_close(variable);
    return found;
}

static bool is_all_zeros(hid_t variable)
{
    struct companion time;
    struct error ignored;
    H5Iinc_ref(variable);
    bool zeros = companion_adopt(&time, variable, &ignored);
    for (uint64_t i = 0; zeros && i < *time.shape.size; i++) {
        long double value;
        zeros =
            companion_numbers(&time, &(struct box){1, {i}, {1}}, &value, &ignored) && value == 0;
    }
    companion_close(&time);
    return zeros;
}

bool time_variable_find(hid_t dataset, struct times *times)
{
    bool found = false;
    for (int d = 0, ndim = layout_of(dataset).shape.ndim; d < ndim && !times->path; d++) {
        hid_t scale = dimensions_scale(dataset, d);
        if (scale >= 0 && companion_holds_dates(scale) && layout_of(scale).shape.ndim == 1) {
            take(scale, d, times);
            found = !is_all_zeros(scale);
        }
        h5_close(scale);
    }
    const axis_mask axes = found         ? 0
                           : times->path ? (axis_mask)1 << times->axis
                                         : axes_for_time(dataset);
    struct dated dated = axes ? dated_near(dataset) : (struct dated){0};
    /* Backwards, since the span of a mean says more than `xtime`, which is its end. */
    for (size_t i = dated.texts.count; !found && i-- > 0;)
        found = take_named(dataset, dated.texts.text[i], axes, times);
    found = found || take_auxiliary(dataset, 1, times) || take_auxiliary(dataset, 0, times) ||
            times->path || take_named(dataset, "time", UINT32_MAX, times);
    for (size_t i = 0; !found && i < dated.numbers.count; i++)
        found = take_named(dataset, dated.numbers.text[i], axes, times);
    dated_free(&dated);
    return found;
}

bool time_variable_find_durations(hid_t dataset, struct times *times)
{
    hid_t scale =
        layout_of(dataset).shape.ndim > 0 ? dimensions_scale(dataset, 0) : H5I_INVALID_HID;
    char *units = scale >= 0 ? attribute_text(scale, "units") : NULL;
    const bool found = units && units_measure_time(units) && layout_of(scale).numeric &&
                       layout_of(scale).shape.ndim == 1;
    if (found)
        take(scale, 0, times);
    free(units);
    h5_close(scale);
    return found;
}

/* Of several dates, only one that is called time will do. */
bool time_variable_find_lone(hid_t dataset, struct times *times)
{
    struct dated dated = dated_near(dataset);
    for (size_t i = 0; i < dated.numbers.count && !times->path; i++) {
        hid_t variable = companion_find(dataset, dated.numbers.text[i]);
        const struct layout layout = layout_of(variable);
        if (layout.shape.ndim <= 1 && box_count(&layout.shape) == 1 &&
            (dated.numbers.count == 1 || role_of_name(dated.numbers.text[i]) == ROLE_TIME))
            take(variable, NO_AXIS, times);
        h5_close(variable);
    }
    dated_free(&dated);
    return times->path != NULL;
}

bool time_variable_exists_near(hid_t dataset)
{
    struct dated dated = dated_near(dataset);
    const bool exists = dated.numbers.count + dated.texts.count > 0;
    dated_free(&dated);
    return exists;
}

/* The name of an object that a reference led to takes a search of the whole file, so the path of
 * the first file's variable is tried before all else. */
bool time_variable_find_like(hid_t dataset, const struct times *first, struct times *times)
{
    hid_t variable = H5Oopen(dataset, first->path, H5P_DEFAULT);
    hid_t scale = first->is_coordinate ? dimensions_scale(dataset, first->axis) : H5I_INVALID_HID;
    if (variable >= 0 && H5Iget_type(variable) == H5I_DATASET && !dimensions_is_bare(variable) &&
        (!first->is_coordinate || (scale >= 0 && h5_address(scale) == h5_address(variable))))
        take(variable, first->axis, times);
    else
        time_variable_find(dataset, times);
    h5_close(scale);
    h5_close(variable);
    return times->path && times->axis == first->axis;
}

char *time_variable_calendar(hid_t variable)
{
    if (H5Aexists(variable, "calendar") <= 0 && H5Aexists(variable, "month_lengths") > 0)
        return text_format("%s", "defined by month_lengths");
    char *name = attribute_text(variable, "calendar");
    hid_t times = name ? H5I_INVALID_HID : companion_times_of_bounds(variable);
    name = times >= 0 ? time_variable_calendar(times) : name;
    h5_close(times);
    if (name)
        return name;
    hid_t root = H5Gopen2(variable, "/", H5P_DEFAULT);
    name = attribute_text(variable, "calendar_type");
    name = name ? name : attribute_text(root, "config_calendar_type");
    name = name ? name : attribute_text(root, "calendar");
    h5_close(root);
    return name;
}

static bool read_texts(const struct companion *variable, const struct times *times,
                       instant *instants, struct error *error)
{
    struct text_list texts = {0};
    bool ok = labels_read(variable, 0, *variable->shape.size, &texts, error);
    for (size_t i = 0; ok && i < texts.count; i++)
        if (!calendar_parse_instant(times->clock.calendar, texts.text[i], &instants[i]))
            instants[i] = NO_INSTANT;
    text_list_free(&texts);
    return ok;
}

/* Sets `*count` instants, which the caller frees after a failure too. */
static bool read_instants(const struct companion *variable, const struct clock *clock,
                          struct times *times, instant **instants, uint64_t *count,
                          struct error *error)
{
    const struct box shape = labels_value_shape(variable);
    *count = box_count(&shape);
    if (*count > 2 * (uint64_t)MAX_TIMES || (shape.ndim < 2 && *count > MAX_TIMES))
        return FAIL(error, "it has more than %d elements", MAX_TIMES);
    *instants = allocate(*count, sizeof **instants);
    return times->is_text
               ? read_texts(variable, times, *instants, error)
               : companion_instants(variable, clock, &shape, *instants, &times->precision, error);
}

/* The bounds have the units of the times, unless they state their own. */
static bool read_pairs(const struct companion *bounds, struct times *times)
{
    char *units = attribute_text(bounds->dataset.id, "units");
    struct clock clock = times->clock;
    struct error ignored;
    uint64_t count;
    const bool ok =
        bounds->shape.ndim > 0 && bounds->shape.size[bounds->shape.ndim - 1] == 2 &&
        (!units || !units_are_dates(units) || strcmp(units, times->units) == 0 ||
         (clock_parse(units, times->calendar, &clock, &ignored) && times->clock.has_dates)) &&
        read_instants(bounds, &clock, times, &times->bounds, &count, &ignored);
    free(units);
    return ok && count == 2 * times->count;
}

/* A step that has a start and an end is stamped in the middle. */
static bool read_ends(const struct companion *ends, struct times *times)
{
    struct error ignored;
    instant *end = NULL;
    uint64_t count;
    const bool ok =
        read_instants(ends, &times->clock, times, &end, &count, &ignored) && count == times->count;
    times->bounds = allocate(2 * times->count, sizeof *times->bounds);
    for (uint64_t i = 0; ok && i < count; i++) {
        times->bounds[2 * i] = times->value[i];
        times->bounds[2 * i + 1] = end[i];
        if (times->value[i] != NO_INSTANT && end[i] != NO_INSTANT)
            times->value[i] = (times->value[i] + end[i]) / 2;
    }
    free(end);
    return ok;
}

/* Bounds that are absent, of another shape or not all there are passed over. */
static void read_bounds(hid_t dataset, struct times *times)
{
    struct companion bounds;
    struct error ignored;
    bool ok =
        companion_adopt(&bounds, H5Dopen2(dataset, times->bounds_path, H5P_DEFAULT), &ignored) &&
        (times->is_text ? read_ends : read_pairs)(&bounds, times);
    for (instant *pair = times->bounds; ok && pair < times->bounds + 2 * times->count; pair += 2) {
        const instant earlier = MIN(pair[0], pair[1]);
        pair[1] = MAX(pair[0], pair[1]);
        pair[0] = earlier;
        ok = earlier != NO_INSTANT;
    }
    if (!ok) {
        free(times->bounds);
        times->bounds = NULL;
    }
    companion_close(&bounds);
}

/* Dates as text are written out as seconds since the start of their first year. */
static void make_up_units(struct times *times)
{
    const enum calendar calendar = times->clock.calendar;
    struct error ignored;
    if (!times->clock.has_dates || times->count == 0 || *times->value == NO_INSTANT)
        return;
    free(times->units);
    times->units =
        text_format("seconds since %04" PRId64 "-01-01 00:00:00",
                    calendar_written_year(calendar, calendar_date(calendar, *times->value).year));
    clock_parse(times->units, times->calendar, &times->clock, &ignored);
}

bool time_variable_read(hid_t dataset, struct times *times, struct error *error)
{
    struct companion time;
    struct error ignored;
    bool ok = companion_adopt(&time, H5Dopen2(dataset, times->path, H5P_DEFAULT), error) &&
              (labels_value_shape(&time).ndim <= 1 || FAIL(error, "it has several axes"));
    if (ok) {
        times->units = times->is_text ? text_format("%s", "seconds since 1970-01-01")
                                      : attribute_text(time.dataset.id, "units");
        times->calendar = time_variable_calendar(time.dataset.id);
        ok = times->units || FAIL(error, "it has no units");
    }
    if (ok)
        clock_parse(times->units, times->calendar, &times->clock, &ignored);
    ok = ok && read_instants(&time, &times->clock, times, &times->value, &times->count, error);
    companion_close(&time);
    if (ok && times->is_text)
        make_up_units(times);
    if (ok && times->bounds_path)
        read_bounds(dataset, times);
    return ok || FAIL_WITHIN(error, "its time coordinate %s", times->path);
}
