#include "src/query/abscissa.h"

#include "src/array/coordinate.h"
#include "src/cf/related.h"

#include <sys/param.h>

static const struct use *use_of(const struct query *query, int *own)
{
    const int axis = __builtin_ctz(query->reduced);
    const struct use *use = axis == query->grouped ? query->groups.use : query->domain.along[axis];
    *own = use ? use_axis_along(use, axis) : NO_AXIS;
    return use;
}

static const struct times *dates_of(const struct use *use, int own)
{
    return use && input_has_times_along(use->input, own) && use->input->times.clock.has_dates
               ? &use->input->times
               : NULL;
}

static bool find_coordinate(const struct use *use, int own, struct coordinate *coordinate)
{
    return use && coordinate_of_dimension(coordinate, use->input, own) &&
           coordinate->variable->layout.numeric;
}

/* The largest tick of which all the times are whole numbers, so that a double holds them exactly.
 */
static instant tick_of(const struct times *times, const struct pick *pick)
{
    instant tick = SECOND;
    for (uint64_t i = 0; i < pick->count; i++)
        while (tick > SECOND / 1000000 &&
               (times_at(times, pick_index(pick, i)) - times->clock.epoch) % tick != 0)
            tick /= 1000;
    return tick;
}

struct abscissa abscissa_of(const struct query *query)
{
    int own;
    struct coordinate coordinate;
    const struct use *use = use_of(query, &own);
    const struct times *dates = dates_of(use, own);
    if (dates) {
        const instant ticks =
            calendar_mean_year(dates->clock.calendar) / tick_of(dates, &use->view.pick[own]);
        return (struct abscissa){"year", (double)ticks};
    }
    return (struct abscissa){
        find_coordinate(use, own, &coordinate) ? units_of_coordinate(coordinate.variable) : NULL,
        1};
}

static bool read_dates(const struct times *dates, const struct pick *pick, double *values,
                       struct error *error)
{
    const instant tick = tick_of(dates, pick);
    for (uint64_t i = 0; i < pick->count; i++) {
        const instant when = times_at(dates, pick_index(pick, i));
        if (when == NO_INSTANT)
            return FAIL(error, "one of its times is missing");
        values[i] = (double)((long double)(when - dates->clock.epoch) / (long double)tick);
    }
    return true;
}

/* Longitudes are those that the selection has shifted into its range. */
static bool read_numbers(const struct use *use, int own, const struct coordinate *coordinate,
                         double *values, struct error *error)
{
    enum { PIECE = 1024 };
    const struct view view = {1, {use->view.pick[own]}, {0}};
    long double numbers[PIECE];
    for (uint64_t first = 0; first < view.pick->count; first += PIECE) {
        const uint64_t count = MIN(PIECE, view.pick->count - first);
        if (!coordinate_numbers_along(coordinate, &view, first, count, numbers, error))
            return false;
        for (uint64_t i = 0; i < count; i++)
            values[first + i] =
                (double)(numbers[i] + (axis_in(use->shifted, own)
                                           ? longitude_shift(use->longitudes, numbers[i],
                                                             coordinate_value_type(coordinate))
                                           : 0));
    }
    return true;
}

bool abscissa_load(struct query *query, struct value *value, struct error *error)
{
    int own;
    struct coordinate coordinate;
    const struct use *use = use_of(query, &own);
    const struct times *dates = dates_of(use, own);
    *value = (struct value){.node = NO_NODE};
    if (box_count(&query->domain.shape) == 0 || (!dates && !find_coordinate(use, own, &coordinate)))
        return true;
    double *values = arrays_hold_doubles(&query->arrays, &query->graph,
                                         (axis_mask)1 << use->view.axis[own], value, error);
    return (values && (dates ? read_dates(dates, &use->view.pick[own], values, error)
                             : read_numbers(use, own, &coordinate, values, error))) ||
           FAIL_IN_INPUT(error, use->input);
}
