#include "src/cf/axis_values.h"

#include "src/core/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void axis_values_free(struct axis_values *coordinate)
{
    if (coordinate->own_times)
        times_free(coordinate->own_times);
    free(coordinate->own_times);
    free(coordinate->number);
    free(coordinate->units);
    text_list_free(&coordinate->labels);
    *coordinate = (struct axis_values){0};
}

void axis_values_take_dates(struct axis_values *coordinate, const char *calendar)
{
    if (!coordinate->units || !units_are_dates(coordinate->units))
        return;
    struct times *times = coordinate->own_times = allocate(1, sizeof *times);
    struct error ignored;
    *times = (struct times){.units = text_copy(coordinate->units),
                            .calendar = text_copy(calendar),
                            .count = coordinate->count};
    instant *instants = allocate(times->count, sizeof *instants);
    clock_parse(times->units, times->calendar, &times->clock, &ignored);
    clock_instants(&times->clock, coordinate->number, times->count, coordinate->type, instants,
                   &times->precision);
    for (uint64_t i = 0; i < times->count; i++)
        sequence_add(&times->value, instants[i]);
    free(instants);
    coordinate->kind = AXIS_TIMES;
    coordinate->times = times;
    coordinate->pick = pick_range(0, times->count);
}

/* Numbers without units are taken to be in the other's. Latitudes and longitudes are in degrees,
 * however that is spelled. */
static bool find_conversion(const struct axis_values *from, const char *units,
                            struct conversion *by)
{
    *by = (struct conversion){1, 0};
    if (!units_are_stated(from->units) || !units_are_stated(units) ||
        units_convert(from->units, units, by))
        return true;
    *by = (struct conversion){1, 0};
    return (from->role == ROLE_LATITUDE || from->role == ROLE_LONGITUDE) &&
           strncasecmp(units, "deg", 3) == 0;
}

bool axis_values_convert(struct axis_values *coordinate, const char *units)
{
    struct conversion by;
    if (!find_conversion(coordinate, units, &by))
        return false;
    for (uint64_t i = 0; i < coordinate->count && conversion_changes(by); i++)
        coordinate->number[i] = coordinate->number[i] * by.factor + by.shift;
    if (conversion_changes(by) && !dtype_is_float(coordinate->type))
        coordinate->type = DTYPE_FLOAT64;
    return true;
}

/* Two coordinates of numbers or times, as numbers on one scale. */
struct scales {
    uint64_t count;
    long double *key[2];
    long double precision; /* of both together */
    bool is_exact;         /* they are whole numbers without units, which name things */
    bool is_cyclic, are_degrees;
};

/* How far a number may be from the one that was meant: a rounding of float32, even where that was
 * widened since, or a few of float64, as computing a grid in two ways gives. */
static long double precision_of(const struct axis_values *coordinate)
{
    long double largest = 0;
    bool fit_float32 = true, are_whole = true;
    for (const long double *at = coordinate->number; at < coordinate->number + coordinate->count;
         at++) {
        if (isfinite(*at)) {
            largest = fmaxl(largest, fabsl(*at));
            fit_float32 &= (float)*at == *at;
            are_whole &= truncl(*at) == *at;
        }
    }
    if (!dtype_is_float(coordinate->type))
        return 0;
    const bool single = coordinate->type != DTYPE_FLOAT64 || (fit_float32 && !are_whole);
    return (single ? 0x1p-23L : 0x1p-48L) * largest;
}

static instant time_at(const struct axis_values *coordinate, bool middle, uint64_t i)
{
    const uint64_t index = pick_index(&coordinate->pick, i);
    return middle ? times_middle(coordinate->times, index) : times_at(coordinate->times, index);
}

/* Times are taken by their stamps, or by the middles of their bounds. */
static struct scales scales_of(const struct axis_values *a, const struct axis_values *b,
                               bool middles)
{
    struct scales scales = {
        a->count,
        {allocate(a->count, sizeof(long double)), allocate(a->count, sizeof(long double))},
        .is_cyclic = a->role == ROLE_LONGITUDE && b->role == ROLE_LONGITUDE,
        .are_degrees = a->role == ROLE_LATITUDE || a->role == ROLE_LONGITUDE};
    if (a->kind == AXIS_TIMES) {
        for (uint64_t i = 0; i < 2 * a->count; i++) {
            const instant when = time_at(i % 2 ? b : a, middles, i / 2);
            scales.key[i % 2][i / 2] =
                when == NO_INSTANT ? NAN : (long double)(when - time_at(a, middles, 0));
        }
        scales.precision = (long double)(a->times->precision + b->times->precision);
        return scales;
    }
    struct conversion by;
    find_conversion(b, a->units, &by);
    for (uint64_t i = 0; i < a->count; i++) {
        scales.key[0][i] = a->number[i];
        scales.key[1][i] = b->number[i] * by.factor + by.shift;
        if (conversion_changes(by) && isfinite(a->number[i]))
            scales.precision =
                fmaxl(scales.precision, 0x1p-48L * (fabsl(a->number[i]) + fabsl(by.shift)));
    }
    scales.precision += precision_of(a) + precision_of(b) * fabsl(by.factor);
    scales.is_exact = scales.precision == 0 && !units_are_stated(a->units);
    return scales;
}

static void scales_free(struct scales *scales)
{
    free(scales->key[0]);
    free(scales->key[1]);
}

/* NaN comes last. */
static int by_key(const void *a, const void *b, void *keys)
{
    const long double x = ((long double *)keys)[*(const uint64_t *)a],
                      y = ((long double *)keys)[*(const uint64_t *)b];
    return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x > y) - (x < y);
}

static int by_label(const void *a, const void *b, void *labels)
{
    return strcmp(((char **)labels)[*(const uint64_t *)a], ((char **)labels)[*(const uint64_t *)b]);
}

/* The positions in rising order of their values. The caller frees them. */
static uint64_t *order_of(void *values, uint64_t count,
                          int (*compare)(const void *, const void *, void *))
{
    uint64_t *order = allocate(count, sizeof *order);
    for (uint64_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare, values);
    return order;
}

/* A tenth of a millimetre on the Earth. Angles that have been through radians are no closer. */
#define LEAST_DEGREES 1e-9L

/* For each value of the first coordinate, how far the second's may be from it. Its spacing is the
 * distance to the nearest other value. The caller frees them. */
static long double *tolerances_of(const struct scales *scales)
{
    const long double *key = scales->key[0];
    uint64_t *order = order_of(scales->key[0], scales->count, by_key);
    long double *tolerance = allocate(scales->count, sizeof *tolerance);
    for (uint64_t i = 0; i < scales->count && !scales->is_exact; i++) {
        const long double spacing =
            fminl(i > 0 ? key[order[i]] - key[order[i - 1]] : NAN,
                  i + 1 < scales->count ? key[order[i + 1]] - key[order[i]] : NAN);
        tolerance[order[i]] = spacing > 0 && isfinite(spacing)
                                  ? fmaxl(spacing / 100, fminl(scales->precision, spacing / 2))
                                  : scales->precision;
        tolerance[order[i]] = fmaxl(tolerance[order[i]], scales->are_degrees ? LEAST_DEGREES : 0);
    }
    free(order);
    return tolerance;
}

static bool keys_match(const struct scales *scales, uint64_t i, uint64_t k, long double tolerance)
{
    const long double x = scales->key[0][i], y = scales->key[1][k];
    if (x == y || (isnan(x) && isnan(y)))
        return true;
    return fabsl(scales->is_cyclic ? remainderl(x - y, 360) : x - y) <= tolerance;
}

/* The first position at which they differ, or their length. */
static uint64_t first_mismatch(const struct axis_values *a, const struct axis_values *b,
                               bool middles)
{
    struct scales scales = scales_of(a, b, middles);
    uint64_t i = 0;
    /* The usual case, which a series meets in every file, needs no tolerance. */
    while (i < scales.count && keys_match(&scales, i, i, 0))
        i++;
    long double *tolerance = i < scales.count ? tolerances_of(&scales) : NULL;
    while (i < scales.count && keys_match(&scales, i, i, tolerance[i]))
        i++;
    free(tolerance);
    scales_free(&scales);
    return i;
}

static bool has_bounds(const struct axis_values *coordinate)
{
    return coordinate->kind == AXIS_TIMES && coordinate->times->has_bounds;
}

/* What keeps their values from being compared at all, or null. The caller frees it. */
static char *describe_obstacle(const struct axis_values *a, const struct axis_values *b)
{
    static const char *const kinds[] = {"numbers", "dates", "names"};
    struct conversion ignored;
    if (a->kind != b->kind)
        return text_format("the first has %s and the second %s", kinds[a->kind], kinds[b->kind]);
    if (a->kind == AXIS_NUMBERS && !find_conversion(b, a->units, &ignored))
        return text_format("the first is in '%s' and the second in '%s'%s", a->units, b->units,
                           units_trouble());
    if (a->kind != AXIS_TIMES || times_agree(a->times, b->times))
        return NULL;
    struct error error;
    if (!times_are_dates(a->times, &error))
        return text_format("in the first, %s", error.text);
    if (!times_are_dates(b->times, &error))
        return text_format("in the second, %s", error.text);
    return text_format("the first has the %s calendar and the second the %s",
                       calendar_name(a->times->clock.calendar),
                       calendar_name(b->times->clock.calendar));
}

struct phrase axis_values_show(const struct axis_values *coordinate, uint64_t index)
{
    struct phrase shown;
    if (coordinate->kind == AXIS_TIMES)
        return times_describe(coordinate->times, time_at(coordinate, false, index));
    if (coordinate->kind == AXIS_LABELS)
        snprintf(shown.text, sizeof shown.text, "%s", coordinate->labels.text[index]);
    else
        snprintf(shown.text, sizeof shown.text, "%.*Lg",
                 !dtype_is_float(coordinate->type)   ? 20
                 : coordinate->type == DTYPE_FLOAT64 ? 15
                                                     : 7,
                 coordinate->number[index]);
    return shown;
}

static char *describe_value(const struct axis_values *coordinate, uint64_t i)
{
    const bool has_units = coordinate->kind == AXIS_NUMBERS && units_are_stated(coordinate->units);
    return text_format("%s%s%s", axis_values_show(coordinate, i).text, has_units ? " " : "",
                       has_units ? coordinate->units : "");
}

char *axis_values_differ(const struct axis_values *a, const struct axis_values *b, uint64_t first)
{
    char *text = describe_obstacle(a, b);
    uint64_t i = 0;
    if (text)
        return text;
    if (a->kind != AXIS_LABELS)
        i = first_mismatch(a, b, false);
    else
        while (i < a->count && strcmp(a->labels.text[i], b->labels.text[i]) == 0)
            i++;
    if (i == a->count ||
        ((has_bounds(a) || has_bounds(b)) && first_mismatch(a, b, true) == a->count))
        return NULL;
    char *value[2] = {describe_value(a, i), describe_value(b, i)};
    text = text_format("index %" PRIu64 " is %s in the first and %s in the second", first + i,
                       value[0], value[1]);
    free(value[0]);
    free(value[1]);
    return text;
}

/* Pairs the values in rising order. A value that stands twice leaves the pairing in doubt. */
static bool pair_keys(const struct scales *scales, const long double *tolerance, uint64_t *position)
{
    uint64_t *order[2] = {order_of(scales->key[0], scales->count, by_key),
                          order_of(scales->key[1], scales->count, by_key)};
    bool ok = true;
    for (uint64_t i = 0; ok && i < scales->count; i++) {
        position[order[0][i]] = order[1][i];
        ok = keys_match(scales, order[0][i], order[1][i], tolerance[order[0][i]]) &&
             (i == 0 || scales->key[0][order[0][i]] > scales->key[0][order[0][i - 1]]);
    }
    free(order[0]);
    free(order[1]);
    return ok;
}

/* Brings all longitudes into the turn that starts just west of the first coordinate's. */
static void bring_into_one_turn(struct scales *scales, const long double *tolerance)
{
    long double west = INFINITY;
    for (uint64_t i = 0; i < scales->count; i++)
        west = fminl(west, scales->key[0][i] - 1.5L * tolerance[i]);
    for (uint64_t i = 0; i < 2 * scales->count; i++) {
        long double *key = &scales->key[i % 2][i / 2];
        *key -= 360 * floorl((*key - west) / 360);
    }
}

static bool reorder_keys(const struct axis_values *a, const struct axis_values *b, bool middles,
                         uint64_t *position)
{
    struct scales scales = scales_of(a, b, middles);
    long double *tolerance = tolerances_of(&scales);
    bool ok = pair_keys(&scales, tolerance, position);
    if (!ok && scales.is_cyclic) {
        bring_into_one_turn(&scales, tolerance);
        ok = pair_keys(&scales, tolerance, position);
    }
    free(tolerance);
    scales_free(&scales);
    return ok;
}

static bool reorder_labels(const struct axis_values *a, const struct axis_values *b,
                           uint64_t *position)
{
    char **first = a->labels.text, **second = b->labels.text;
    uint64_t *order[2] = {order_of(first, a->count, by_label),
                          order_of(second, a->count, by_label)};
    bool ok = true;
    for (uint64_t i = 0; ok && i < a->count; i++) {
        position[order[0][i]] = order[1][i];
        ok = strcmp(first[order[0][i]], second[order[1][i]]) == 0 &&
             (i == 0 || strcmp(first[order[0][i]], first[order[0][i - 1]]) != 0);
    }
    free(order[0]);
    free(order[1]);
    return ok;
}

bool axis_values_reorder(const struct axis_values *a, const struct axis_values *b,
                         uint64_t *position)
{
    char *obstacle = describe_obstacle(a, b);
    const bool can_be_compared = !obstacle;
    free(obstacle);
    if (!can_be_compared)
        return false;
    if (a->kind == AXIS_LABELS)
        return reorder_labels(a, b, position);
    return reorder_keys(a, b, false, position) ||
           ((has_bounds(a) || has_bounds(b)) && reorder_keys(a, b, true, position));
}

static bool number_meets(long double number, long double end, enum dtype type)
{
    return number == end ||
           (dtype_is_float(type) && isfinite(end) &&
            (number == (float)end || fabsl(number - end) <= 0x1p-48L * fabsl(end)));
}

bool number_is_between(long double number, long double low, long double high, enum dtype type)
{
    return (number >= low && number <= high) || number_meets(number, low, type) ||
           number_meets(number, high, type);
}

/* The ends are moved, and not the longitude, since that was rounded where it is. */
long double longitude_shift(struct longitudes range, long double longitude, enum dtype type)
{
    if (!isfinite(range.east - range.west) ||
        number_is_between(longitude, range.west, range.east, type))
        return 0;
    const long double first = 360 * ceill((range.west - longitude) / 360);
    for (int turn = -1; turn <= 0; turn++) {
        const long double shift = first + 360 * turn;
        if (number_is_between(longitude, range.west - shift, range.east - shift, type))
            return shift;
    }
    return 0;
}
