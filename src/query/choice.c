#include "src/query/choice.h"

#include "src/cf/related.h"
#include "src/core/parse.h"

#include <stdlib.h>
#include <sys/param.h>

/* A coordinate is read in pieces of this many values. */
enum { PIECE = 8192 };

/* How far past the data a range may run, in steps. Months differ in length by up to a ninth. */
static const long double ALLOWED_STEPS = 1.125L;

void choice_free(struct choice *choice)
{
    sequence_free(&choice->positions);
    free(choice->has);
    free(choice->taken);
}

/* The two least and the two greatest of some values. */
struct extent {
    long double low[2], high[2];
};

static const struct extent EMPTY_EXTENT = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};

static void extend(struct extent *extent, long double value)
{
    if (value != *extent->low && value < extent->low[1]) {
        extent->low[1] = fmaxl(value, *extent->low);
        *extent->low = fminl(value, *extent->low);
    }
    if (value != *extent->high && value > extent->high[1]) {
        extent->high[1] = fminl(value, *extent->high);
        *extent->high = fmaxl(value, *extent->high);
    }
}

/* True if an end of the range lies over a step beyond the values. An open end never does, nor any
 * end where there is only one value and so no step. */
static bool runs_past(const struct extent *extent, long double low, long double high)
{
    return (isfinite(low) &&
            *extent->low - low > ALLOWED_STEPS * (extent->low[1] - *extent->low)) ||
           (isfinite(high) &&
            high - *extent->high > ALLOWED_STEPS * (*extent->high - extent->high[1]));
}

/* The colons within a time of day are followed by two digits, and a year has more. */
static const char *range_colon(const char *text)
{
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        const size_t digits = strspn(colon + 1, "0123456789");
        if (strcspn(text, "T _") > (size_t)(colon - text) || digits != 2 || colon[3] == '-')
            return colon;
    }
    return NULL;
}

/* The two ends, which are the same for a single value. An open one is empty. The caller frees them.
 */
static void split_ends(const char *text, const char *colon, char *end[2])
{
    char *first = text_format("%.*s", colon ? (int)(colon - text) : -1, text);
    end[0] = text_trimmed(first);
    end[1] = text_trimmed(colon ? colon + 1 : text);
    free(first);
}

static bool parse_period(struct choice *choice, enum calendar calendar, struct error *error)
{
    instant start[2] = {-LATEST_INSTANT, -LATEST_INSTANT},
            stop[2] = {LATEST_INSTANT, LATEST_INSTANT};
    const char *colon = range_colon(choice->value);
    char *end[2];
    bool ok = true;
    split_ends(choice->value, colon, end);
    for (int i = 0; ok && i < 2; i++)
        ok = !*end[i] ||
             (calendar_parse_period(calendar, end[i], &start[i], &stop[i]) &&
              (colon || start[i] < stop[i])) ||
             FAIL_USAGE(
                 error,
                 "'%s' is not a date in its calendar, such as 2001, 2001-02 or 2001-02-03T04:05",
                 end[i]);
    const bool falls = *end[0] && *end[1] && start[1] < start[0] && stop[1] <= start[0];
    choice->from = start[falls];
    choice->to = stop[!falls];
    free(end[0]);
    free(end[1]);
    return ok;
}

/* A date stands for the middle of the period that it names. */
static void choose_nearest_date(struct choice *choice, const struct axis_values *coordinate,
                                const struct extent *extent)
{
    const struct times *times = coordinate->times;
    const instant wanted = (choice->from + choice->to) / 2;
    instant least = LATEST_INSTANT;
    uint64_t best = 0;
    for (uint64_t i = 0; i < coordinate->count; i++) {
        const instant when = times_middle(times, pick_index(&coordinate->pick, i)),
                      distance = MAX(when - wanted, wanted - when);
        best = distance < least ? i : best;
        least = MIN(least, distance);
    }
    if (least == LATEST_INSTANT || runs_past(extent, (long double)wanted, (long double)wanted))
        return;
    sequence_add(&choice->positions, best);
    choice->taken =
        text_copy(times_describe(times, times_at(times, pick_index(&coordinate->pick, best))).text);
}

static bool parse_key(const struct choice *choice, const char *text, int64_t *value,
                      struct error *error)
{
    static const uint64_t lowest[KEY_COUNT] = {1, 0, 1, 0, 1},
                          highest[KEY_COUNT] = {12, 3, 366, 23, 31, INT32_MAX};
    uint64_t count = 0;
    int season = 0;
    const bool ok = choice->key == KEY_SEASON ? parse_choice(text, season_names, 4, &season, error)
                                              : parse_count(text, lowest[choice->key],
                                                            highest[choice->key], &count, error);
    *value = (int64_t)count + season;
    return ok;
}

/* A range that falls goes round, as the months 11:2 do. A day is one of any month. */
static bool choose_by_key(struct choice *choice, const struct axis_values *coordinate,
                          struct error *error)
{
    const struct times *times = coordinate->times;
    int64_t range[2] = {INT64_MIN, INT64_MAX};
    char *end[2];
    split_ends(choice->value, strchr(choice->value, ':'), end);
    const bool ok = (choice->key <= KEY_YEAR ||
                     FAIL_USAGE(error, "select by dates instead, as in time=2001-06:2001-08")) &&
                    (!*end[0] || parse_key(choice, end[0], &range[0], error)) &&
                    (!*end[1] || parse_key(choice, end[1], &range[1], error)),
               goes_round = range[0] > range[1] && choice->key != KEY_YEAR;
    for (uint64_t i = 0; ok && i < coordinate->count; i++) {
        const instant when = times_middle(times, pick_index(&coordinate->pick, i));
        if (when == NO_INSTANT)
            continue;
        int64_t value = date_key_of(choice->key, times->clock.calendar, when);
        value = choice->key == KEY_DAY ? value % 100 : value;
        if (goes_round ? value >= range[0] || value <= range[1]
                       : value >= MIN(range[0], range[1]) && value <= MAX(range[0], range[1]))
            sequence_add(&choice->positions, i);
    }
    free(end[0]);
    free(end[1]);
    return ok;
}

static bool choose_dates(struct choice *choice, const struct axis_values *coordinate,
                         struct error *error)
{
    const struct times *times = coordinate->times;
    struct extent extent = EMPTY_EXTENT;
    instant least = LATEST_INSTANT, most = NO_INSTANT;
    if (!times_are_dates(times, error) ||
        !(choice->has_key ? choose_by_key(choice, coordinate, error)
                          : parse_period(choice, times->clock.calendar, error)))
        return false;
    for (uint64_t i = 0; i < coordinate->count; i++) {
        const instant when = times_middle(times, pick_index(&coordinate->pick, i));
        if (when == NO_INSTANT)
            continue;
        if (when >= choice->from && when < choice->to)
            sequence_add(&choice->positions, i);
        extend(&extent, (long double)when);
        least = MIN(least, when);
        most = MAX(most, when);
    }
    const bool is_one_date = !choice->has_key && !range_colon(choice->value);
    if (choice->takes_nearest && is_one_date && choice->positions.count == 0)
        choose_nearest_date(choice, coordinate, &extent);
    choice->overruns =
        !choice->has_key && !choice->taken &&
        runs_past(&extent, choice->from == -LATEST_INSTANT ? NAN : (long double)choice->from,
                  choice->to == LATEST_INSTANT ? NAN : (long double)choice->to);
    choice->has = least > most ? NULL
                               : text_format("%s to %s", times_describe(times, least).text,
                                             times_describe(times, most).text);
    return true;
}

static void choose_label(struct choice *choice, const struct text_list *labels)
{
    for (uint64_t i = 0; i < labels->count; i++)
        if (strcmp(labels->text[i], choice->value) == 0)
            sequence_add(&choice->positions, i);
    choice->single = true;
    choice->has = labels->count
                      ? text_format("%s to %s", *labels->text, labels->text[labels->count - 1])
                      : NULL;
}

/* A range of longitudes runs eastward. If it falls, it can have been meant either way round, unless
 * the eastward way is the short one. */
static bool order_longitudes(const char *text, long double bound[2], struct error *error)
{
    const long double fall = bound[0] - bound[1];
    if (fall > 0 && fall <= 180)
        return FAIL_USAGE(error,
                          "%s can go either way round; write %Lg:%Lg to go eastward from %Lg, or "
                          "%Lg:%Lg for what lies between",
                          text, bound[0], bound[1] + 360, bound[0], bound[1], bound[0]);
    if (fall > 180 && fall < 360)
        bound[bound[0] <= 180] += bound[0] <= 180 ? 360 : -360;
    return true;
}

static bool parse_range(const struct choice *choice, bool of_longitudes, long double range[2],
                        struct error *error)
{
    long double bound[2] = {-INFINITY, INFINITY};
    char *end[2], *rest;
    bool ok = true;
    split_ends(choice->value, strchr(choice->value, ':'), end);
    for (int i = 0; i < 2; i++) {
        if (*end[i])
            bound[i] = strtold(end[i], &rest);
        ok = ok && (!*end[i] || (!*rest && !isnan(bound[i])) ||
                    FAIL_USAGE(error, "'%s' is not a number", end[i]));
        free(end[i]);
    }
    ok = ok && (!of_longitudes || order_longitudes(choice->value, bound, error));
    range[0] = fminl(bound[0], bound[1]);
    range[1] = fmaxl(bound[0], bound[1]);
    return ok;
}

struct chosen_longitude {
    long double value; /* within the range */
    bool is_shifted;
    uint64_t position;
};

/* What a sweep over a coordinate of numbers has seen. */
struct sweep {
    long double range[2];
    struct extent extent;
    long double nearest, distance, last;
    uint64_t nearest_position;
    bool rises, falls;
    struct chosen_longitude *longitude;
};

static void sweep_piece(struct choice *choice, const struct axis_values *piece, uint64_t first,
                        struct sweep *sweep)
{
    const long double low = sweep->range[0], high = sweep->range[1];
    for (uint64_t i = 0; i < piece->count; i++) {
        const long double value = piece->number[i],
                          shift = choice->has_longitudes
                                      ? longitude_shift(choice->longitudes, value, piece->type)
                                      : 0;
        const bool is_in = number_is_between(value, low - shift, high - shift, piece->type);
        if (is_in && choice->has_longitudes) {
            sweep->longitude = array_with_room(sweep->longitude, choice->positions.count,
                                               sizeof *sweep->longitude);
            sweep->longitude[choice->positions.count] =
                (struct chosen_longitude){value + shift, shift != 0, first + i};
        }
        if (is_in)
            sequence_add(&choice->positions, first + i);
        const long double distance =
            fabsl(choice->has_longitudes ? remainderl(value - low, 360) : value - low);
        if (distance < sweep->distance) {
            sweep->nearest = value;
            sweep->distance = distance;
            sweep->nearest_position = first + i;
        }
        sweep->rises |= value > sweep->last;
        sweep->falls |= value < sweep->last;
        sweep->last = value;
        extend(&sweep->extent, value);
    }
}

static int from_west_to_east(const void *a, const void *b)
{
    const struct chosen_longitude *x = a, *y = b;
    if (x->value != y->value)
        return (x->value > y->value) - (x->value < y->value);
    return (x->position > y->position) - (x->position < y->position);
}

/* A grid may have its first meridian again at its end. Shifted onto each other, they count once. */
static void sort_longitudes(struct choice *choice, struct chosen_longitude *longitude)
{
    const uint64_t count = choice->positions.count;
    uint64_t kept = 0;
    qsort(longitude, count, sizeof *longitude, from_west_to_east);
    for (uint64_t i = 0; i < count; i++) {
        const struct chosen_longitude next = longitude[i], *last = &longitude[kept - (i > 0)];
        const bool repeats = i > 0 && (next.is_shifted || last->is_shifted) &&
                             next.value - last->value < 1e-4L &&
                             (next.position == 0 || last->position == 0);
        kept -= repeats && !next.is_shifted;
        if (!repeats || !next.is_shifted)
            longitude[kept++] = next;
    }
    sequence_free(&choice->positions);
    for (uint64_t i = 0; i < kept; i++)
        sequence_add(&choice->positions, longitude[i].position);
}

/* True if the range runs past a grid that does not go round the globe. */
static bool runs_past_longitudes(const struct sweep *sweep, const struct chosen_longitude *chosen,
                                 uint64_t count)
{
    const struct extent *all = &sweep->extent;
    const long double step = fmaxl(all->low[1] - *all->low, *all->high - all->high[1]);
    return *all->high - *all->low + ALLOWED_STEPS * step < 360 &&
           runs_past(&(struct extent){{chosen->value, chosen->value + step},
                                      {chosen[count - 1].value, chosen[count - 1].value - step}},
                     sweep->range[0], sweep->range[1]);
}

/* Scattered longitudes, as those of stations, keep their order. Those of an axis come out rising.
 */
static bool choose_numbers(struct choice *choice, const struct axis_line *line, struct error *error)
{
    struct sweep sweep = {
        .extent = EMPTY_EXTENT, .nearest = INFINITY, .distance = INFINITY, .last = NAN};
    choice->has_longitudes = line->role == ROLE_LONGITUDE;
    choice->single = !strchr(choice->value, ':');
    bool ok = parse_range(choice, choice->has_longitudes, sweep.range, error);
    choice->longitudes = (struct longitudes){sweep.range[0], sweep.range[1]};
    for (uint64_t first = 0; ok && first < choice->pick.count; first += PIECE) {
        struct axis_values piece;
        ok = axis_line_read(line, first, MIN(PIECE, choice->pick.count - first), &piece, error);
        if (ok && choice->units)
            axis_values_convert(&piece, choice->units);
        if (ok)
            sweep_piece(choice, &piece, first, &sweep);
        axis_values_free(&piece);
    }
    const long double low = *sweep.extent.low, high = *sweep.extent.high;
    const bool is_axis = !(sweep.rises && sweep.falls) || line->variable->variable->is_dimension;
    const int digits = coordinate_value_type(line->variable) == DTYPE_FLOAT32 ? 7 : 15;
    if (low <= high)
        choice->has = choice->single && *sweep.range > low && *sweep.range < high
                          ? text_format("%.*Lg to %.*Lg, and its nearest value is %.*Lg", digits,
                                        low, digits, high, digits, sweep.nearest)
                          : text_format("%.*Lg to %.*Lg", digits, low, digits, high);
    /* A longitude is set against the grid in the turn of its nearest value. */
    const long double wanted = choice->has_longitudes
                                   ? sweep.nearest - remainderl(sweep.nearest - *sweep.range, 360)
                                   : *sweep.range;
    if (choice->takes_nearest && choice->single && choice->positions.count == 0 &&
        isfinite(sweep.distance) && !runs_past(&sweep.extent, wanted, wanted)) {
        sequence_add(&choice->positions, sweep.nearest_position);
        choice->has_longitudes = false;
        choice->taken = text_format("%.*Lg", digits, sweep.nearest);
        return ok;
    }
    if (sweep.longitude && is_axis)
        sort_longitudes(choice, sweep.longitude);
    choice->overruns =
        is_axis &&
        (sweep.longitude ? runs_past_longitudes(&sweep, sweep.longitude, choice->positions.count)
                         : runs_past(&sweep.extent, sweep.range[0], sweep.range[1]));
    free(sweep.longitude);
    return ok;
}

static bool choose_one(struct choice *choice, const struct axis_line *line, struct error *error)
{
    const struct coordinate *variable = line->variable;
    if (choice->has_key && !line->times && !holds_dates(variable->variable))
        return FAIL_USAGE(error, "it holds no dates");
    if (!line->times && variable->variable->layout.numeric && !holds_dates(variable->variable)) {
        choice->own_units = units_of_coordinate(variable->variable);
        return (axis_line_is_whole(line) || FAIL(error, "it is shorter than the variable")) &&
               choose_numbers(choice, line, error);
    }
    struct axis_values whole = {0};
    bool ok = (choice->pick.count <= MAX_TIMES ||
               FAIL(error, "it has more than %d dates or names", MAX_TIMES)) &&
              axis_line_read(line, 0, choice->pick.count, &whole, error);
    if (ok && whole.kind == AXIS_LABELS)
        choose_label(choice, &whole.labels);
    else if (ok)
        ok = choose_dates(choice, &whole, error);
    axis_values_free(&whole);
    return ok;
}

/* Values come in the order of the list, and dates in their own. Each counts once. */
static void add_positions(struct choice *choice, const struct choice *item, bool *is_taken,
                          bool are_dates)
{
    for (uint64_t i = 0; i < item->positions.count; i++) {
        const uint64_t position = (uint64_t)sequence_at(&item->positions, i);
        if (!is_taken[position] && !are_dates)
            sequence_add(&choice->positions, position);
        is_taken[position] = true;
    }
    char *before = choice->taken;
    if (item->taken)
        choice->taken =
            text_format("%s%s%s", before ? before : "", before ? " and " : "", item->taken);
    free(item->taken ? before : NULL);
    choice->overruns |= item->overruns;
    choice->own_units = item->own_units;
}

/* A list keeps its axis. If one of its items selects nothing, so does the list. */
static bool choose_list(struct choice *choice, const struct axis_line *line, struct error *error)
{
    char *inner = text_format("%.*s", (int)strlen(choice->value) - 2, choice->value + 1);
    struct text_list items = text_words(inner, ",");
    const bool are_dates = line->times || holds_dates(line->variable->variable);
    bool *is_taken = allocate(choice->pick.count + 1, sizeof *is_taken), has_all = true,
         ok = items.count > 0 || FAIL_USAGE(error, "the list is empty");
    for (size_t i = 0; ok && has_all && i < items.count; i++) {
        char *value = text_trimmed(items.text[i]);
        struct choice item = {choice->name,        value,       choice->units,
                              choice->has_key,     choice->key, choice->takes_nearest,
                              .pick = choice->pick};
        ok = choose_one(&item, line, error);
        has_all = item.positions.count > 0;
        add_positions(choice, &item, is_taken, are_dates);
        free(choice->has);
        choice->has = has_all || !item.has ? text_copy(item.has)
                                           : text_format("%s; it lacks %s", item.has, value);
        choice_free(&item);
        free(value);
    }
    for (uint64_t i = 0; are_dates && i < choice->pick.count; i++)
        if (is_taken[i])
            sequence_add(&choice->positions, i);
    if (!has_all)
        sequence_free(&choice->positions);
    free(is_taken);
    text_list_free(&items);
    free(inner);
    return ok;
}

bool choice_make(struct choice *choice, const struct axis_line *line, struct error *error)
{
    const char *value = choice->value;
    return (*value == '[' && value[strlen(value) - 1] == ']' ? choose_list
                                                             : choose_one)(choice, line, error);
}
