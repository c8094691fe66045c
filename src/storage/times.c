#include "src/storage/times.h"

#include "src/storage/companion.h"
#include "src/storage/dimensions.h"

#include <stdlib.h>

static void take(hid_t variable, int axis, struct times *times)
{
    times_free(times);
    times->path = h5_name(H5Iget_name, variable);
    times->axis = axis;
    char *name = attribute_text(variable, "bounds");
    hid_t bounds = name ? companion_find(variable, name) : H5I_INVALID_HID;
    if (bounds >= 0)
        times->bounds_path = h5_name(H5Iget_name, bounds);
    h5_close(bounds);
    free(name);
}

static struct box shape_of(hid_t dataset)
{
    struct layout layout;
    struct error ignored;
    layout_read(dataset, &layout, &ignored);
    return layout.shape;
}

/* The dataset's axis that a variable of one axis lies along, or NO_AXIS. */
static int axis_along(hid_t dataset, hid_t variable)
{
    char *own = dimensions_name(variable, 0, NULL);
    int axis = NO_AXIS;
    for (int d = shape_of(dataset).ndim - 1; own && d >= 0; d--) {
        char *name = dimensions_name(dataset, d, NULL);
        axis = texts_equal(name, own) ? d : axis;
        free(name);
    }
    free(own);
    return axis;
}

/* The time at which a forecast began is not that of its values. */
static bool take_auxiliary(hid_t dataset, struct times *times)
{
    char *list = companion_coordinates(dataset), *rest = list;
    bool found = false;
    for (const char *name; !found && (name = strsep(&rest, " "));) {
        hid_t variable = companion_find(dataset, name);
        if (variable >= 0 && companion_holds_dates(variable) &&
            !attribute_starts_with(variable, "standard_name", "forecast")) {
            const int ndim = shape_of(variable).ndim,
                      axis = ndim == 1 ? axis_along(dataset, variable) : NO_AXIS;
            found = times->path ? axis == times->axis : ndim == 0 || axis != NO_AXIS;
            if (found)
                take(variable, axis, times);
        }
        h5_close(variable);
    }
    free(list);
    return found;
}

static bool is_all_zeros(hid_t dataset, const struct times *found)
{
    struct times times = {.path = text_format("%s", found->path)};
    struct error ignored;
    bool zeros = times_read(dataset, &times, &ignored);
    for (uint64_t i = 0; zeros && i < times.count; i++)
        zeros = times.value[i] == 0;
    times_free(&times);
    return zeros;
}

bool times_find(hid_t dataset, struct times *times)
{
    for (int d = 0, ndim = shape_of(dataset).ndim; d < ndim && !times->path; d++) {
        hid_t scale = dimensions_scale(dataset, d);
        if (scale >= 0 && companion_holds_dates(scale))
            take(scale, d, times);
        h5_close(scale);
    }
    if (!times->path || (H5Aexists(dataset, "coordinates") > 0 && is_all_zeros(dataset, times)))
        take_auxiliary(dataset, times);
    return times->path != NULL;
}

static bool read_whole(const struct companion *variable, long double **values, struct error *error)
{
    if (box_count(&variable->shape) > MAX_TIMES)
        return FAIL(error, "it has more than %d elements", MAX_TIMES);
    *values = allocate(box_count(&variable->shape) + 1, sizeof **values);
    return companion_numbers(variable, &variable->shape, *values, error);
}

/* Bounds that are absent, of another shape or not all there are passed over. */
static void read_bounds(hid_t dataset, struct times *times)
{
    struct companion bounds;
    struct error ignored;
    bool ok =
        companion_adopt(&bounds, H5Dopen2(dataset, times->bounds_path, H5P_DEFAULT), &ignored) &&
        box_count(&bounds.shape) == 2 * times->count && bounds.shape.ndim > 0 &&
        bounds.shape.size[bounds.shape.ndim - 1] == 2 &&
        read_whole(&bounds, &times->bounds, &ignored);
    for (uint64_t i = 0; ok && i < 2 * times->count; i++)
        ok = isfinite(times->bounds[i]);
    if (!ok) {
        free(times->bounds);
        times->bounds = NULL;
    }
    companion_close(&bounds);
}

bool times_read(hid_t dataset, struct times *times, struct error *error)
{
    struct companion time;
    bool ok = companion_adopt(&time, H5Dopen2(dataset, times->path, H5P_DEFAULT), error) &&
              (time.shape.ndim <= 1 || FAIL(error, "it has several axes")) &&
              read_whole(&time, &times->value, error);
    if (ok) {
        times->count = box_count(&time.shape);
        times->units = attribute_text(time.dataset.id, "units");
        times->calendar = attribute_text(time.dataset.id, "calendar");
        ok = times->units || FAIL(error, "it has no units");
    }
    companion_close(&time);
    if (ok && times->bounds_path)
        read_bounds(dataset, times);
    return ok || FAIL_WITHIN(error, "its time coordinate %s", times->path);
}

bool times_are_called(const struct times *times, const char *word)
{
    return strcmp(word, "time") == 0 || strcmp(word, basename(times->path)) == 0;
}

void times_free(struct times *times)
{
    free(times->path);
    free(times->bounds_path);
    free(times->units);
    free(times->calendar);
    free(times->value);
    free(times->bounds);
    memset(times, 0, sizeof *times);
}

/* As in a climatology, whose January runs from the first year's to the last's. */
static bool overlaps_neighbour(const struct times *times, uint64_t index)
{
    const uint64_t other = index > 0 ? index - 1 : times->count > 1;
    const long double *a = times->bounds + 2 * index, *b = times->bounds + 2 * other;
    const long double shared =
        fminl(fmaxl(a[0], a[1]), fmaxl(b[0], b[1])) - fmaxl(fminl(a[0], a[1]), fminl(b[0], b[1]));
    return times->value[index] != times->value[other] && shared >= fabsl(a[1] - a[0]) / 4;
}

long double times_middle(const struct times *times, uint64_t index)
{
    return times->bounds && !overlaps_neighbour(times, index)
               ? (times->bounds[2 * index] + times->bounds[2 * index + 1]) / 2
               : times->value[index];
}

bool times_clock(const struct times *times, struct clock *clock, struct error *error)
{
    if (!calendar_parse(times->calendar, &clock->calendar))
        return FAIL(error, "its calendar '%s' is not one of the CF conventions", times->calendar);
    return units_to_instants(times->units, clock->calendar, &clock->to_seconds) ||
           FAIL(error,
                "its times are in '%s', which are not days, hours, minutes or seconds since a date",
                times->units);
}

long double clock_instant(const struct clock *clock, long double value)
{
    const long double seconds = value * clock->to_seconds.factor + clock->to_seconds.shift;
    const long double whole = roundl(seconds);
    return fabsl(seconds - whole) <=
                   fmaxl(1e-6L, 0x1p-51L * fabsl(value * clock->to_seconds.factor))
               ? whole
               : seconds;
}

struct phrase times_describe(const struct times *times, long double value)
{
    struct clock clock;
    struct error ignored;
    if (times_clock(times, &clock, &ignored) &&
        fabsl(clock_instant(&clock, value)) < LATEST_INSTANT)
        return calendar_describe(clock.calendar, clock_instant(&clock, value));
    return text_real((double)value);
}
