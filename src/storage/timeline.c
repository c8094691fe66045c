#include "src/storage/timeline.h"

#include "src/cf/coordinate.h"

#include <stdlib.h>
#include <sys/param.h>

struct step {
    instant time;
    uint64_t index;
    size_t file;
};

struct ordering {
    const struct header *header;
    const struct text_list *paths;
    instant *start; /* of each file: its earliest time, or its place in the list */
    struct step *step;
    size_t steps;
};

static void add_stretch(struct timeline *timeline, struct stretch stretch)
{
    timeline->stretch = array_with_room(timeline->stretch, timeline->stretches, sizeof stretch);
    timeline->stretch[timeline->stretches++] = stretch;
}

static void append(struct timeline *timeline, struct stretch stretch)
{
    struct stretch *last = timeline->stretches ? &timeline->stretch[timeline->stretches - 1] : NULL;
    if (last && last->file == stretch.file && last->first + last->count == stretch.first)
        last->count += stretch.count;
    else if (stretch.count > 0)
        add_stretch(timeline, stretch);
}

struct timeline timeline_as_listed(const struct header *headers, size_t files)
{
    struct timeline timeline = {0};
    for (size_t i = 0; i < files; i++)
        append(&timeline, (struct stretch){i, 0, headers[i].length});
    return timeline;
}

/* The standard calendar and the proleptic one have the same dates since 1582. The Julian has
 * others, so a series of both would have no one meaning for --sel and --by. */
static bool check_clocks(const struct header *headers, const struct text_list *paths, size_t file,
                         struct error *error)
{
    const struct times *own = &headers[file].times, *first = &headers->times;
    const bool is_julian[2] = {own->clock.calendar == CALENDAR_JULIAN,
                               first->clock.calendar == CALENDAR_JULIAN};
    if (times_agree(own, first) && is_julian[0] == is_julian[1])
        return true;
    if (!texts_equal(own->calendar, first->calendar) &&
        (texts_equal(own->units, first->units) || (own->clock.has_dates && first->clock.has_dates)))
        return FAIL(error, "%s has the calendar %s, but %s has %s", paths->text[file],
                    own->calendar ? own->calendar : "standard", *paths->text,
                    first->calendar ? first->calendar : "standard");
    if (times_are_dates(own, error))
        times_are_dates(first, error);
    return FAIL_WITHIN(error,
                       "the times of %s are in '%s', which cannot be converted to the '%s' of %s",
                       paths->text[file], own->units, first->units, *paths->text);
}

static bool list_steps(struct ordering *ordering, bool keep_order, struct error *error)
{
    for (size_t file = 0; file < ordering->paths->count; file++) {
        const struct times *times = &ordering->header[file].times;
        if (!check_clocks(ordering->header, ordering->paths, file, error))
            return false;
        if (ordering->steps + times->count > MAX_TIMES)
            return FAIL(error, "a series has at most %d times", MAX_TIMES);
        ordering->start[file] = keep_order ? (instant)file : LATEST_INSTANT;
        for (uint64_t i = 0; i < times->count; i++) {
            ordering->step =
                array_with_room(ordering->step, ordering->steps, sizeof *ordering->step);
            ordering->step[ordering->steps++] = (struct step){times->value[i], i, file};
            if (!keep_order)
                ordering->start[file] = MIN(ordering->start[file], times->value[i]);
        }
    }
    return true;
}

static bool times_rise(const struct times *times)
{
    bool rise = true;
    for (uint64_t i = 0; rise && i < times->count; i++)
        rise = times->value[i] > (i > 0 ? times->value[i - 1] : NO_INSTANT);
    return rise;
}

/* The times of an axis rise in each file. Those of events need not. */
static bool are_events(const struct ordering *ordering, const struct timeline_rules *rules)
{
    bool are = rules->are_events || (rules->keeps_order && rules->overlap == OVERLAP_REFUSED);
    for (size_t file = 0; rules->may_be_events && !are && file < ordering->paths->count; file++)
        are = !times_rise(&ordering->header[file].times);
    return rules->may_be_events && are;
}

static int by_all_times(const void *a, const void *b, void *headers)
{
    const struct times *x = &((const struct header *)headers)[*(const size_t *)a].times,
                       *y = &((const struct header *)headers)[*(const size_t *)b].times;
    return x->count != y->count ? (x->count > y->count) - (x->count < y->count)
                                : memcmp(x->value, y->value, x->count * sizeof *x->value);
}

/* Events may share a time, but a file that has all of another's, and no more, is a copy of it. */
static bool check_for_copies(const struct ordering *ordering, struct error *error)
{
    const size_t files = ordering->paths->count;
    size_t *order = allocate(files, sizeof *order);
    bool ok = true;
    for (size_t i = 0; i < files; i++)
        order[i] = i;
    qsort_r(order, files, sizeof *order, by_all_times, (void *)ordering->header);
    for (size_t i = 1; ok && i < files; i++)
        ok = ordering->header[order[i]].times.count < 2 ||
             by_all_times(&order[i - 1], &order[i], (void *)ordering->header) != 0 ||
             FAIL(error,
                  "%s and %s have events at all the same times; leave one out, or join them all "
                  "the same with --join",
                  ordering->paths->text[order[i - 1]], ordering->paths->text[order[i]]);
    free(order);
    return ok;
}

static int by_place(const void *a, const void *b)
{
    const struct step *x = a, *y = b;
    return x->file != y->file ? (x->file > y->file) - (x->file < y->file)
                              : (x->index > y->index) - (x->index < y->index);
}

static int by_time(const void *a, const void *b)
{
    const struct step *x = a, *y = b;
    return x->time != y->time ? (x->time > y->time) - (x->time < y->time) : by_place(a, b);
}

static bool starts_before(const struct ordering *ordering, size_t a, size_t b)
{
    return ordering->start[a] != ordering->start[b] ? ordering->start[a] < ordering->start[b]
                                                    : a < b;
}

static const struct times *times_of(const struct ordering *ordering, const struct step *step)
{
    return &ordering->header[step->file].times;
}

/* The step's bounds, or its time twice. */
static void span_of(const struct ordering *ordering, const struct step *step, instant span[2])
{
    const struct times *times = times_of(ordering, step);
    for (int side = 0; side < 2; side++)
        span[side] = times->bounds ? times->bounds[2 * step->index + side] : step->time;
}

/* The distance to the nearest other step of its file, or 0 if there is none. */
static instant spacing_at(const struct ordering *ordering, const struct step *step)
{
    const struct times *times = times_of(ordering, step);
    const instant before =
                      step->index > 0 ? step->time - times->value[step->index - 1] : LATEST_INSTANT,
                  after = step->index + 1 < times->count
                              ? times->value[step->index + 1] - step->time
                              : LATEST_INSTANT;
    const instant nearest = MIN(MAX(before, -before), MAX(after, -after));
    return nearest == LATEST_INSTANT ? 0 : nearest;
}

/* For `a` before `b`. Like coordinates, the times of two files are the same within their precision
 * or a hundredth of their spacing. So are two steps with the same bounds, wherever they are
 * stamped. */
static bool is_same_time(const struct ordering *ordering, const struct step *a,
                         const struct step *b)
{
    const struct times *first = times_of(ordering, a), *second = times_of(ordering, b);
    if (a->time == b->time || a->file == b->file)
        return a->time == b->time;
    const instant spacing[2] = {spacing_at(ordering, a), spacing_at(ordering, b)},
                  least = spacing[0] && spacing[1] ? MIN(spacing[0], spacing[1])
                                                   : MAX(spacing[0], spacing[1]);
    /* Files of one clock and type round a time alike, so their precision explains no difference. */
    const instant precision =
        first->clock.unit == second->clock.unit && first->clock.epoch == second->clock.epoch &&
                first->precision / 4 < second->precision && second->precision / 4 < first->precision
            ? 0
            : first->precision + second->precision;
    instant span[2][2];
    span_of(ordering, a, span[0]);
    span_of(ordering, b, span[1]);
    return b->time - a->time <= MAX(least / 100, least ? MIN(precision, least / 2) : precision) ||
           (span[0][0] < span[0][1] && span[0][0] == span[1][0] && span[0][1] == span[1][1]);
}

/* For steps in order of time. */
static bool drop_repeats(struct ordering *ordering, const struct timeline_rules *rules,
                         struct error *error)
{
    struct step *kept = ordering->step, *end = ordering->step + ordering->steps;
    for (struct step *first = ordering->step, *next; first < end; first = next) {
        size_t winner = first->file;
        for (next = first + 1; next < end && is_same_time(ordering, first, next); next++) {
            if (next->file != first->file && rules->overlap == OVERLAP_REFUSED)
                return FAIL(error,
                            "%s and %s both have the time %s; choose with --overlap first or "
                            "--overlap last, %s"
                            "or use --stack for the members of an ensemble",
                            ordering->paths->text[first->file], ordering->paths->text[next->file],
                            times_describe(times_of(ordering, first), first->time).text,
                            rules->may_be_events ? "keep both with --join, " : "");
            if (starts_before(ordering, next->file, winner) == (rules->overlap == OVERLAP_FIRST))
                winner = next->file;
        }
        for (const struct step *step = first; step < next; step++)
            if (step->file == winner)
                *kept++ = *step;
    }
    ordering->steps = kept - ordering->step;
    return true;
}

/* 2 if the other step, of another file, lies within the bounds of this one; 1 if it is an instant
 * at one of their ends; otherwise 0. */
static int covers(const struct ordering *ordering, const struct step *step,
                  const struct step *other)
{
    instant outer[2], inner[2];
    span_of(ordering, step, outer);
    span_of(ordering, other, inner);
    if (step->file == other->file || inner[0] < outer[0] || inner[1] > outer[1] ||
        outer[0] == outer[1])
        return 0;
    return inner[0] == outer[1] || inner[1] == outer[0] ? 1 : 2;
}

/* An earlier output has its place among the steps that it sums up. Its bounds show that, or where
 * it has none, that it was reduced over time more often than the steps on both sides were. */
static bool check_for_summaries(const struct ordering *ordering, struct error *error)
{
    for (size_t i = 0; i < ordering->steps; i++) {
        const struct step *step = &ordering->step[i], *before = i > 0 ? step - 1 : step,
                          *after = i + 1 < ordering->steps ? step + 1 : step;
        const struct header *header = ordering->header;
        const int reductions = header[step->file].reductions;
        if (covers(ordering, step, before) + covers(ordering, step, after) >= 2 ||
            (header[step->file].times.count == 1 && !header[step->file].times.bounds &&
             reductions > header[before->file].reductions &&
             reductions > header[after->file].reductions))
            return FAIL(error,
                        "%s sums up times that %s has too, as an earlier output would; leave it "
                        "out of the series, or join it all the same with --join",
                        ordering->paths->text[step->file],
                        ordering->paths->text[(before->file != step->file ? before : after)->file]);
    }
    return true;
}

static bool order_steps(struct ordering *ordering, const struct timeline_rules *rules,
                        struct error *error)
{
    qsort(ordering->step, ordering->steps, sizeof *ordering->step, by_time);
    if (ordering->step->time == NO_INSTANT)
        return FAIL(error, "%s: its time coordinate %s has missing values, or one that is no date",
                    ordering->paths->text[ordering->step->file],
                    times_of(ordering, ordering->step)->path);
    if (!drop_repeats(ordering, rules, error))
        return false;
    if (rules->keeps_order)
        qsort(ordering->step, ordering->steps, sizeof *ordering->step, by_place);
    return rules->keeps_order || check_for_summaries(ordering, error);
}

static char *copy_of(const char *text)
{
    return text ? text_format("%s", text) : NULL;
}

static void join_times(const struct ordering *ordering, size_t first_file, struct times *joined)
{
    const struct times *first = &ordering->header[first_file].times;
    const int axis = joined->axis;
    bool bounded = true;
    for (size_t i = 0; i < ordering->steps; i++)
        bounded &= times_of(ordering, &ordering->step[i])->bounds != NULL;
    times_free(joined);
    *joined = *first;
    joined->axis = axis;
    joined->path = copy_of(first->path);
    joined->bounds_path = copy_of(first->bounds_path);
    joined->units = copy_of(first->units);
    joined->calendar = copy_of(first->calendar);
    joined->count = ordering->steps;
    joined->value = allocate(joined->count, sizeof *joined->value);
    joined->bounds = bounded ? allocate(2 * joined->count, sizeof *joined->bounds) : NULL;
    for (size_t i = 0; i < ordering->steps; i++) {
        joined->value[i] = ordering->step[i].time;
        joined->precision =
            MAX(joined->precision, times_of(ordering, &ordering->step[i])->precision);
        if (bounded)
            span_of(ordering, &ordering->step[i], joined->bounds + 2 * i);
    }
}

/* Half as long again as the longest step within a file, or else as the shortest between two. That
 * lets the lengths of months pass. */
static instant longest_usual_step(const struct ordering *ordering, const instant *time)
{
    instant within = 0, between = LATEST_INSTANT;
    for (size_t i = 1; i < ordering->steps; i++) {
        const instant step = MAX(time[i] - time[i - 1], time[i - 1] - time[i]);
        if (ordering->step[i].file == ordering->step[i - 1].file)
            within = MAX(within, step);
        else
            between = MIN(between, step);
    }
    return (within > 0 ? within : between) * 3 / 2;
}

/* Two steps have no others to be compared with, but their bounds may show a gap. */
static char *describe_gaps(const struct ordering *ordering, const struct times *times)
{
    const instant usual = longest_usual_step(ordering, times->value), *bounds = times->bounds;
    size_t gaps = 0, at = 0;
    for (size_t i = ordering->steps; i-- > 1;) {
        const instant width = bounds ? bounds[2 * i - 1] - bounds[2 * i - 2] : 0;
        const bool apart =
            times->value[i] - times->value[i - 1] > usual ||
            (ordering->steps == 2 && width > 0 && bounds[2 * i] - bounds[2 * i - 1] > width / 2);
        if (ordering->step[i].file != ordering->step[i - 1].file && apart) {
            gaps++;
            at = i;
        }
    }
    if (gaps == 0)
        return NULL;
    return text_format("there is a gap in time from %s in %s to %s in %s%s",
                       times_describe(times, times->value[at - 1]).text,
                       ordering->paths->text[ordering->step[at - 1].file],
                       times_describe(times, times->value[at]).text,
                       ordering->paths->text[ordering->step[at].file],
                       gaps > 1 ? ", and more after it" : "");
}

bool timeline_by_time(const struct header *headers, const struct text_list *paths,
                      const struct timeline_rules *rules, struct timeline *timeline,
                      struct times *joined, struct error *error)
{
    struct ordering ordering = {headers, paths, allocate(paths->count, sizeof(instant)), NULL, 0};
    const bool events = are_events(&ordering, rules);
    bool ok = list_steps(&ordering, rules->keeps_order, error);
    if (ok && ordering.steps > 0) {
        ok = events ? rules->keeps_order || check_for_copies(&ordering, error)
                    : order_steps(&ordering, rules, error);
        timeline->first_file = ordering.step->file;
    }
    for (size_t i = 0; ok && i < ordering.steps; i++)
        append(timeline, (struct stretch){ordering.step[i].file, ordering.step[i].index, 1});
    timeline->by_time = !events;
    if (ok)
        join_times(&ordering, timeline->first_file, joined);
    if (ok && !events)
        timeline->warning = describe_gaps(&ordering, joined);
    free(ordering.step);
    free(ordering.start);
    return ok;
}

static char *stretches_differ(const struct header *headers, struct stretch a, struct stretch b)
{
    if (a.count != b.count)
        return text_format("%s",
                           "they have different numbers of steps in the period that they share");
    const struct coordinate first = {COORDINATE_TIMES, ROLE_TIME, a.count,
                                     .times = &headers[a.file].times,
                                     .pick = pick_range(a.first, a.count)},
                            second = {COORDINATE_TIMES, ROLE_TIME, b.count,
                                      .times = &headers[b.file].times,
                                      .pick = pick_range(b.first, b.count)};
    return coordinates_differ(&first, &second, a.first);
}

static bool all_have_the_same_times(const struct header *headers, size_t files)
{
    bool same = true;
    for (size_t i = 1; same && i < files; i++) {
        char *text = stretches_differ(headers, (struct stretch){0, 0, headers->times.count},
                                      (struct stretch){i, 0, headers[i].times.count});
        same = !text;
        free(text);
    }
    return same;
}

/* The steps that lie within the period of `shared`, which notes the nearest that do not. */
static struct stretch stretch_within(const struct times *times, size_t file,
                                     struct shared_times *shared)
{
    struct stretch stretch = {file, 0, 0};
    for (uint64_t i = 0; i < times->count; i++) {
        const instant when = times_middle(times, i);
        stretch.first += when < shared->first;
        stretch.count += when >= shared->first && when <= shared->last;
        if (when < shared->first)
            shared->before = MAX(shared->before, when);
        if (when > shared->last)
            shared->after = MIN(shared->after, when);
    }
    return stretch;
}

bool timeline_in_common(const struct header *headers, const struct text_list *paths,
                        struct timeline *timeline, struct shared_times *shared, struct error *error)
{
    *shared = (struct shared_times){!all_have_the_same_times(headers, paths->count), NO_INSTANT,
                                    LATEST_INSTANT, NO_INSTANT, LATEST_INSTANT};
    for (size_t i = 0; shared->are_partial && i < paths->count; i++) {
        const struct times *times = &headers[i].times;
        if (!check_clocks(headers, paths, i, error))
            return false;
        if (times->count > 0 && times_rise(times)) {
            shared->first = MAX(shared->first, times_middle(times, 0));
            shared->last = MIN(shared->last, times_middle(times, times->count - 1));
        } else {
            shared->last = NO_INSTANT;
        }
    }
    for (size_t i = 0; shared->are_partial && i < paths->count; i++) {
        add_stretch(timeline, stretch_within(&headers[i].times, i, shared));
        char *text = shared->first > shared->last || shared->last == NO_INSTANT
                         ? text_format("%s", "the files share no period")
                         : stretches_differ(headers, *timeline->stretch, timeline->stretch[i]);
        if (text)
            error_set(error, STATUS_FAILED,
                      "--stack: the times of %s are not those of %s: %s; --by-position time stacks "
                      "them as they lie",
                      paths->text[i > 0 ? i : paths->count - 1], *paths->text, text);
        free(text);
        if (text)
            return false;
    }
    return true;
}
