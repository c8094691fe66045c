#include "src/query/selection.h"

#include "src/storage/labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

/* One NAME=VALUE, for one use. */
struct choice {
    const char *name, *value;
    struct pick pick;          /* of the axis so far */
    uint64_t *position, count; /* in that, of what is chosen */
    bool single;               /* a value and no range, which drops the axis */
    char *has;                 /* what the coordinate spans, for a warning */
    long double nearest;       /* of its numbers, to a single value */
};

static void choose(struct choice *choice, uint64_t position)
{
    choice->position = array_with_room(choice->position, choice->count, sizeof position);
    choice->position[choice->count++] = position;
}

/* The colons within a time of day are followed by two digits, and a year has more. */
static const char *range_colon(const char *text)
{
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        const size_t digits = strspn(colon + 1, "0123456789");
        if (strcspn(text, "T ") > (size_t)(colon - text) || digits != 2 || colon[3] == '-')
            return colon;
    }
    return NULL;
}

/* The two ends, which are the same for a single value. An open one is empty. The caller frees them.
 */
static void split_ends(const char *text, const char *colon, char *end[2])
{
    end[0] = text_format("%.*s", colon ? (int)(colon - text) : -1, text);
    end[1] = text_format("%s", colon ? colon + 1 + strspn(colon + 1, " ") : text);
    for (size_t length = strlen(end[0]); length > 0 && end[0][length - 1] == ' ';)
        end[0][--length] = '\0';
}

static bool choose_dates(struct choice *choice, const struct times *times,
                         const struct clock *clock, struct error *error)
{
    long double start[2] = {-INFINITY, -INFINITY}, stop[2] = {INFINITY, INFINITY}, least = INFINITY,
                most = -INFINITY;
    char *end[2];
    bool ok = true;
    split_ends(choice->value, range_colon(choice->value), end);
    for (int i = 0; ok && i < 2; i++)
        ok = !*end[i] || calendar_parse_period(clock->calendar, end[i], &start[i], &stop[i]) ||
             FAIL_USAGE(
                 error,
                 "'%s' is not a date in its calendar, such as 2001, 2001-02 or 2001-02-03T04:05",
                 end[i]);
    const bool closed = *end[0] && *end[1];
    const long double from =
        closed && start[1] < start[0] && stop[1] <= start[0] ? start[1] : start[0];
    const long double to = closed && from != start[0] ? stop[0] : stop[1];
    for (uint64_t i = 0; ok && i < choice->pick.count; i++) {
        const long double time = times_middle(times, pick_index(&choice->pick, i)),
                          instant = clock_instant(clock, time);
        if (instant >= from && instant < to)
            choose(choice, i);
        least = fminl(least, time);
        most = fmaxl(most, time);
    }
    choice->has = text_format("%s to %s", times_describe(times, least).text,
                              times_describe(times, most).text);
    free(end[0]);
    free(end[1]);
    return ok;
}

static bool choose_label(struct choice *choice, const struct companion *coordinate,
                         struct error *error)
{
    struct text_list labels = {0};
    bool ok = labels_read(coordinate, 0, *coordinate->shape.size, &labels, error);
    for (uint64_t i = 0; ok && i < choice->pick.count; i++)
        if (pick_index(&choice->pick, i) < labels.count &&
            strcmp(labels.text[pick_index(&choice->pick, i)], choice->value) == 0)
            choose(choice, i);
    choice->single = true;
    choice->has = text_format("%s to %s", labels.count ? *labels.text : "",
                              labels.count ? labels.text[labels.count - 1] : "");
    text_list_free(&labels);
    return ok;
}

struct interval {
    long double low, high;
};

/* A coordinate meets an end that it was rounded from, in float32 or in a few steps of float64. */
static bool meets(long double value, long double end, bool is_integer)
{
    return value == end || (!is_integer && isfinite(end) &&
                            (value == (float)end || fabsl(value - end) <= 0x1p-48L * fabsl(end)));
}

static bool holds(struct interval range, long double value, bool is_integer)
{
    return (value >= range.low && value <= range.high) || meets(value, range.low, is_integer) ||
           meets(value, range.high, is_integer);
}

static bool is_longitude(const struct choice *choice, const struct companion *coordinate)
{
    hid_t id = coordinate->dataset.id;
    return attribute_starts_with(id, "units", "degrees_e") ||
           attribute_starts_with(id, "units", "degree_e") ||
           attribute_starts_with(id, "standard_name", "longitude") ||
           ((strcasecmp(choice->name, "lon") == 0 || strcasecmp(choice->name, "longitude") == 0) &&
            (H5Aexists(id, "units") <= 0 || attribute_starts_with(id, "units", "degree")));
}

static bool parse_interval(const struct choice *choice, bool longitude, struct interval *range,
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
    *range = (struct interval){fminl(bound[0], bound[1]), fmaxl(bound[0], bound[1])};
    if (ok && longitude && bound[0] - bound[1] > 180 && bound[0] - bound[1] < 360)
        return FAIL_USAGE(
            error, "%s can go either way round; write %Lg:%Lg to cross the seam, or %Lg:%Lg not to",
            choice->value, bound[0], bound[1] + 360, bound[1], bound[0]);
    return ok;
}

/* One sweep over the coordinate, which is read in pieces. With a turn other than 0, it chooses the
 * longitudes that are in range only once they are moved that far beyond the grid's `span`. */
static bool sweep(struct choice *choice, const struct companion *coordinate, struct interval range,
                  long double turn, struct interval *span, struct error *error)
{
    enum { PIECE = 1024 };
    const struct view view = {1, {choice->pick}, {0}};
    const struct interval moved = {range.low - turn, range.high - turn};
    const bool is_integer =
        encoding_is_integer(&coordinate->encoding) && !companion_is_converted(coordinate);
    long double value[PIECE];
    for (uint64_t first = 0; first < choice->pick.count; first += PIECE) {
        const uint64_t count = MIN(PIECE, choice->pick.count - first);
        if (!companion_numbers_along(coordinate, &view, first, count, value, error))
            return false;
        for (uint64_t i = 0; i < count; i++) {
            if (holds(moved, value[i], is_integer) &&
                (turn == 0 ||
                 (!holds(*span, value[i] + turn, false) && !holds(range, value[i], is_integer))))
                choose(choice, first + i);
            if (fabsl(value[i] - range.low) < fabsl(choice->nearest - range.low))
                choice->nearest = value[i];
            *span = (struct interval){fminl(span->low, value[i]), fmaxl(span->high, value[i])};
        }
    }
    return true;
}

/* A range of longitudes that crosses the seam is joined from west to east. */
static bool choose_numbers(struct choice *choice, const struct companion *coordinate,
                           struct error *error)
{
    const bool longitude = is_longitude(choice, coordinate);
    struct interval range, span = {INFINITY, -INFINITY};
    choice->single = !strchr(choice->value, ':');
    choice->nearest = INFINITY;
    if (!parse_interval(choice, longitude, &range, error) ||
        !sweep(choice, coordinate, range, 0, &span, error))
        return false;
    choice->has = choice->single && holds(span, range.low, false)
                      ? text_format("%Lg to %Lg, and its nearest value is %.7Lg", span.low,
                                    span.high, choice->nearest)
                      : text_format("%Lg to %Lg", span.low, span.high);
    if (!longitude || !isfinite(range.high - range.low) ||
        (range.low >= span.low && range.high <= span.high))
        return true;
    choice->count = 0;
    return sweep(choice, coordinate, range, -360, &span, error) &&
           sweep(choice, coordinate, range, 0, &span, error) &&
           sweep(choice, coordinate, range, 360, &span, error);
}

/* Opens the coordinate of this name, if the use has one, and gives the own axis that it lies along.
 */
static bool find_coordinate(const struct use *use, const char *name, struct companion *coordinate,
                            int *own, struct error *error)
{
    *coordinate = (struct companion){0};
    for (*own = 0; *own < use->view.ndim; ++*own) {
        if (input_axis_is_called(use->input, *own, name)) {
            *own = labels_open_coordinate(coordinate, use->input, *own) ? *own : NO_AXIS;
            return true;
        }
    }
    const bool found = companion_open(coordinate, use->input, name, NULL);
    *own = found && coordinate->shape.ndim == 1 ? coordinate->axis[0] : NO_AXIS;
    return !found || coordinate->shape.ndim < 2 ||
           FAIL_USAGE(error, "%s has several axes; use --where, as in --where '%s > 30'", name,
                      name);
}

/* Sets `*own` to the use's axis that the choice is along, or NO_AXIS if it has no such coordinate.
 */
static bool choose_for(const struct use *use, struct choice *choice, int *own, struct error *error)
{
    const struct times *times = &use->input->times;
    struct companion coordinate;
    struct clock clock;
    bool has_times = false;
    bool ok = find_coordinate(use, choice->name, &coordinate, own, error) &&
              input_times(use->input, &has_times, error);
    const bool means_time = has_times && input_times_are_called(use->input, choice->name);
    if (means_time)
        *own = times->axis;
    if (*own != NO_AXIS && (use->view.axis[*own] == NO_AXIS || *own == use->looked_up))
        *own = NO_AXIS;
    if (ok && *own != NO_AXIS) {
        choice->pick = use->view.pick[*own];
        ok = means_time
                 ? times_clock(times, &clock, error) && choose_dates(choice, times, &clock, error)
             : coordinate.dataset.layout.numeric ? choose_numbers(choice, &coordinate, error)
                                                 : choose_label(choice, &coordinate, error);
    }
    companion_close(&coordinate);
    return ok;
}

static void free_choice(struct choice *choice)
{
    free(choice->position);
    free(choice->has);
}

/* Inputs without the coordinate follow the first that has it, if they are as long. */
static bool follow(struct frame *frame, int axis, const struct choice *choice, uint64_t chosen_for,
                   struct error *error)
{
    for (int i = 0; i < frame->uses; i++) {
        struct use *use = &frame->use[i];
        const int own = use_axis_along(use, axis);
        if (own == NO_AXIS || chosen_for >> i & 1)
            continue;
        if (use->view.pick[own].count != choice->pick.count)
            return FAIL(error,
                        "%s:%s has no coordinate %s, and another length than the input that has it",
                        use->input->name.file, use->input->name.dataset, choice->name);
        frame_narrow(frame, &use->view.pick[own], choice->position, choice->count);
    }
    if (choice->count == 0)
        text_list_add(&frame->warnings, "--sel %s=%s selects nothing; the coordinate goes from %s",
                      choice->name, choice->value, choice->has);
    frame->dropped |= (axis_mask)(choice->single && choice->count == 1) << axis;
    return true;
}

static bool select_by(struct frame *frame, const char *name, const char *value, struct error *error)
{
    struct choice first = {0};
    uint64_t chosen_for = 0;
    int axis = NO_AXIS, own;
    bool ok = true;
    for (int i = 0; ok && i < frame->uses; i++) {
        struct use *use = &frame->use[i];
        struct choice choice = {.name = name, .value = value};
        ok = choose_for(use, &choice, &own, error) || FAIL_WITHIN(error, "--sel %s", name);
        if (ok && own != NO_AXIS && (axis == NO_AXIS || axis == use->view.axis[own])) {
            frame_narrow(frame, &use->view.pick[own], choice.position, choice.count);
            chosen_for |= UINT64_C(1) << i;
        }
        if (ok && own != NO_AXIS && axis == NO_AXIS) {
            axis = use->view.axis[own];
            first = choice;
        } else {
            free_choice(&choice);
        }
    }
    if (ok && axis == NO_AXIS)
        ok = frame_find_axis(frame, "--sel", name, &axis, error) &&
             FAIL_USAGE(error, "--sel: %s has no coordinate; --slice selects by index", name);
    ok = ok && follow(frame, axis, &first, chosen_for, error);
    free_choice(&first);
    return ok;
}

static char *trimmed(char *text)
{
    for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text + strspn(text, " ");
}

bool selection_apply(struct frame *frame, const char *text, struct error *error)
{
    char *copy = text_format("%s", text), *rest = copy;
    bool ok = true;
    while (ok && rest) {
        char *value = strsep(&rest, ","), *name = trimmed(strsep(&value, "="));
        ok = value && *name && *trimmed(value)
                 ? select_by(frame, name, trimmed(value), error)
                 : FAIL_USAGE(error, "--sel: '%s' is not a selection such as lat=30:60,level=500",
                              text);
    }
    free(copy);
    return ok;
}
