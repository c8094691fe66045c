#include "src/query/abscissa.h"

#include "src/array/coordinate.h"
#include "src/cf/related.h"

#include <sys/param.h>

static const struct use *use_of(const struct query *query, int *own)
{
    const int axis = __builtin_ctz(query->reduced);
    const struct use *use = query_use_along(query, axis);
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

const char *abscissa_units(const struct query *query)
{
    int own;
    struct coordinate coordinate;
    const struct use *use = use_of(query, &own);
    return dates_of(use, own)                       ? "year"
           : find_coordinate(use, own, &coordinate) ? units_of_coordinate(coordinate.variable)
                                                    : NULL;
}

/* Dates count from their epoch, in the largest tick of which all are whole numbers. A double then
 * holds them exactly, unless they have more digits than any file's. */
static bool read_dates(const struct times *dates, const struct pick *pick, double *values,
                       struct slope_unit *unit, struct error *error)
{
    const instant year = calendar_mean_year(dates->clock.calendar);
    instant tick = DAY;
    for (uint64_t i = 0; i < pick->count; i++) {
        const instant when = times_at(dates, pick_index(pick, i));
        if (when == NO_INSTANT)
            return FAIL(error, "one of its times is missing");
        tick = common_divisor(when - dates->clock.epoch, tick);
    }
    for (uint64_t i = 0; i < pick->count; i++) {
        const instant ticks = (times_at(dates, pick_index(pick, i)) - dates->clock.epoch) / tick;
        values[i] = (double)ticks;
    }
    const instant common = common_divisor(year, tick), above = year / common, below = tick / common;
    *unit = (struct slope_unit){(double)above, (double)below};
    return true;
}

static double whole_bound(const double *values, uint64_t count)
{
    double bound = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (values[i] != trunc(values[i]))
            return 0;
        bound = fmax(bound, fabs(values[i]));
    }
    return bound;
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

/* The products of two float32 are exact, which spares the kernels half their work. */
bool abscissa_load(struct query *query, struct value *value, struct reduction_terms *terms,
                   struct error *error)
{
    int own;
    struct coordinate coordinate;
    const struct use *use = use_of(query, &own);
    const struct times *dates = dates_of(use, own);
    *value = (struct value){.node = NO_NODE};
    terms->slope_unit = (struct slope_unit){1, 1};
    if (box_count(&query->domain.shape) == 0 || (!dates && !find_coordinate(use, own, &coordinate)))
        return true;
    double *values = arrays_hold_doubles(&query->arrays, &query->graph,
                                         (axis_mask)1 << use->view.axis[own], value, error);
    if (!values ||
        !(dates ? read_dates(dates, &use->view.pick[own], values, &terms->slope_unit, error)
                : read_numbers(use, own, &coordinate, values, error)))
        return FAIL_IN_INPUT(error, use->input);
    terms->whole_bound = whole_bound(values, use->view.pick[own].count);
    if (terms->whole_bound > 0 && terms->whole_bound <= 0x1p24)
        *value = graph_cast(&query->graph, *value, DTYPE_FLOAT32, 0);
    return true;
}
