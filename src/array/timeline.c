#include "src/array/timeline.h"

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
    const struct timeline_rules *rules;
    instant *start; /* of each file: its earliest time, or its place in the list */
};

static void add_segment(struct timeline *timeline, struct segment segment)
{
    timeline->segment = array_with_room(timeline->segment, timeline->segments, sizeof segment);
    timeline->segment[timeline->segments++] = segment;
}

static void append(struct timeline *timeline, struct segment segment)
{
    struct segment *last = timeline->segments ? &timeline->segment[timeline->segments - 1] : NULL;
    if (last && last->file == segment.file && last->first + last->count == segment.first)
        last->count += segment.count;
    else if (segment.count > 0)
        add_segment(timeline, segment);
}

struct timeline timeline_as_listed(const struct header *headers, size_t files)
{
    struct timeline timeline = {0};
    for (size_t i = 0; i < files; i++)
        append(&timeline, (struct segment){i, 0, headers[i].length});
    return timeline;
}

bool timeline_check_clock(const struct header *headers, const struct text_list *paths, size_t file,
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

/* The times of an axis rise in each file. Those of events need not. */
static bool are_events(const struct ordering *ordering)
{
    const struct timeline_rules *rules = ordering->rules;
    bool are = rules->are_events || (rules->keeps_order && rules->overlap == OVERLAP_REFUSED);
    for (size_t file = 0; rules->may_be_events && !are && file < ordering->paths->count; file++)
        are = !times_rise(&ordering->header[file].times);
    return rules->may_be_events && are;
}

static int by_all_times(const void *a, const void *b, void *headers)
{
    const struct times *x = &((const struct header *)headers)[*(const size_t *)a].times,
                       *y = &((const struct header *)headers)[*(const size_t *)b].times;
    for (uint64_t i = 0; x->count == y->count && i < x->count; i++)
        if (times_at(x, i) != times_at(y, i))
            return times_at(x, i) < times_at(y, i) ? -1 : 1;
    return (x->count > y->count) - (x->count < y->count);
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

static const struct times *times_of(const struct ordering *ordering, size_t file)
{
    return &ordering->header[file].times;
}

static struct step step_at(const struct ordering *ordering, const struct segment *segment,
                           uint64_t offset)
{
    const uint64_t index = segment->first + offset;
    return (struct step){times_at(times_of(ordering, segment->file), index), index, segment->file};
}

static instant bound_of(const struct ordering *ordering, const struct step *step, int side)
{
    return times_bound(times_of(ordering, step->file), step->index, side);
}

/* Segments whose times do not fall, kept as a heap with the earliest step on top. Taking from it
 * merges them, without a list of all the steps. */
struct merge {
    struct cursor {
        struct step step;
        uint64_t end;
    } * cursor;
    size_t cursors;
};

static bool comes_before(const struct step *a, const struct step *b)
{
    return a->time != b->time   ? a->time < b->time
           : a->file != b->file ? a->file < b->file
                                : a->index < b->index;
}

static void sift_down(struct merge *merge, size_t at)
{
    struct cursor *heap = merge->cursor;
    for (size_t child; (child = 2 * at + 1) < merge->cursors; at = child) {
        child +=
            child + 1 < merge->cursors && comes_before(&heap[child + 1].step, &heap[child].step);
        if (!comes_before(&heap[child].step, &heap[at].step))
            return;
        const struct cursor parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static struct merge merge_begin(const struct ordering *ordering)
{
    struct merge merge = {0};
    for (size_t file = 0; file < ordering->paths->count; file++) {
        const struct times *times = times_of(ordering, file);
        instant last = 0;
        ordering->start[file] = ordering->rules->keeps_order ? (instant)file : LATEST_INSTANT;
        for (uint64_t i = 0; i < times->count; i++) {
            const instant time = times_at(times, i);
            if (i == 0 || time < last) {
                merge.cursor = array_with_room(merge.cursor, merge.cursors, sizeof *merge.cursor);
                merge.cursor[merge.cursors++].step = (struct step){time, i, file};
            }
            merge.cursor[merge.cursors - 1].end = i + 1;
            last = time;
            if (!ordering->rules->keeps_order)
                ordering->start[file] = MIN(ordering->start[file], time);
        }
    }
    for (size_t at = merge.cursors / 2; at-- > 0;)
        sift_down(&merge, at);
    return merge;
}

static struct step merge_take(struct merge *merge, const struct ordering *ordering)
{
    struct cursor *top = merge->cursor;
    const struct step step = top->step;
    if (++top->step.index < top->end)
        top->step.time = times_at(times_of(ordering, step.file), top->step.index);
    else
        *top = merge->cursor[--merge->cursors];
    sift_down(merge, 0);
    return step;
}

static bool starts_before(const struct ordering *ordering, size_t a, size_t b)
{
    return ordering->start[a] != ordering->start[b] ? ordering->start[a] < ordering->start[b]
                                                    : a < b;
}

/* The distance to the nearest other step of its file, or 0 if there is none. */
static instant spacing_at(const struct ordering *ordering, const struct step *step)
{
    const struct times *times = times_of(ordering, step->file);
    const instant before = step->index > 0 ? step->time - times_at(times, step->index - 1)
                                           : LATEST_INSTANT,
                  after = step->index + 1 < times->count
                              ? times_at(times, step->index + 1) - step->time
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
    const struct times *first = times_of(ordering, a->file), *second = times_of(ordering, b->file);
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
    const instant start = bound_of(ordering, a, 0), end = bound_of(ordering, a, 1);
    return b->time - a->time <= MAX(least / 100, least ? MIN(precision, least / 2) : precision) ||
           (start < end && start == bound_of(ordering, b, 0) && end == bound_of(ordering, b, 1));
}

/* Takes all the steps that have the earliest time, and appends those of one file. `same` is room
 * for them. */
static bool take_time(struct merge *merge, const struct ordering *ordering, struct timeline *same,
                      struct timeline *timeline, struct error *error)
{
    const struct timeline_rules *rules = ordering->rules;
    const struct step first = merge_take(merge, ordering);
    size_t winner = first.file;
    same->segments = 0;
    while (merge->cursors > 0 && is_same_time(ordering, &first, &merge->cursor->step)) {
        const struct step next = merge_take(merge, ordering);
        if (next.file != first.file && rules->overlap == OVERLAP_REFUSED)
            return FAIL(error,
                        "%s and %s both have the time %s; choose with --overlap first or --overlap "
                        "last, %sor use --stack for the members of an ensemble",
                        ordering->paths->text[first.file], ordering->paths->text[next.file],
                        times_describe(times_of(ordering, first.file), first.time).text,
                        rules->may_be_events ? "keep both with --join, " : "");
        if (starts_before(ordering, next.file, winner) == (rules->overlap == OVERLAP_FIRST))
            winner = next.file;
        append(same, (struct segment){next.file, next.index, 1});
    }
    append(timeline, (struct segment){first.file, first.index, first.file == winner});
    for (size_t i = 0; i < same->segments; i++)
        if (same->segment[i].file == winner)
            append(timeline, same->segment[i]);
    return true;
}

/* 2 if the other step, of another file, lies within the bounds of this one; 1 if it is an instant
 * at one of their ends; otherwise 0. */
static int covers(const struct ordering *ordering, const struct step *step,
                  const struct step *other)
{
    const instant outer[2] = {bound_of(ordering, step, 0), bound_of(ordering, step, 1)},
                  inner[2] = {bound_of(ordering, other, 0), bound_of(ordering, other, 1)};
    if (step->file == other->file || inner[0] < outer[0] || inner[1] > outer[1] ||
        outer[0] == outer[1])
        return 0;
    return inner[0] == outer[1] || inner[1] == outer[0] ? 1 : 2;
}

/* An earlier output has its place among the steps that it sums up. Its bounds show that, or where
 * it has none, that it was reduced over time more often than the steps on both sides were. */
static bool check_for_summary(const struct ordering *ordering, const struct timeline *timeline,
                              const struct segment *segment, uint64_t offset, struct error *error)
{
    const struct header *header = ordering->header;
    const struct step step = step_at(ordering, segment, offset),
                      before = offset == 0 && segment > timeline->segment
                                   ? step_at(ordering, segment - 1, segment[-1].count - 1)
                                   : step,
                      after = offset + 1 == segment->count &&
                                      segment + 1 < timeline->segment + timeline->segments
                                  ? step_at(ordering, segment + 1, 0)
                                  : step;
    const int reductions = header[step.file].reductions;
    if (covers(ordering, &step, &before) + covers(ordering, &step, &after) >= 2 ||
        (header[step.file].times.count == 1 && !header[step.file].times.has_bounds &&
         reductions > header[before.file].reductions && reductions > header[after.file].reductions))
        return FAIL(error,
                    "%s sums up times that %s has too, as an earlier output would; leave it out of "
                    "the series, or join it all the same with --join",
                    ordering->paths->text[step.file],
                    ordering->paths->text[before.file != step.file ? before.file : after.file]);
    return true;
}

static int by_file_and_index(const void *a, const void *b)
{
    const struct segment *x = a, *y = b;
    return x->file != y->file ? (x->file > y->file) - (x->file < y->file)
                              : (x->first > y->first) - (x->first < y->first);
}

static void restore_order(struct timeline *timeline)
{
    const struct timeline by_time = *timeline;
    *timeline = (struct timeline){0};
    if (by_time.segments > 0)
        qsort(by_time.segment, by_time.segments, sizeof *by_time.segment, by_file_and_index);
    for (size_t i = 0; i < by_time.segments; i++)
        append(timeline, by_time.segment[i]);
    free(by_time.segment);
}

static bool order_steps(const struct ordering *ordering, struct timeline *timeline,
                        struct error *error)
{
    struct merge merge = merge_begin(ordering);
    struct timeline same = {0};
    bool ok = merge.cursors == 0 || merge.cursor->step.time != NO_INSTANT ||
              FAIL(error, "%s: its time coordinate %s has missing values, or one that is no date",
                   ordering->paths->text[merge.cursor->step.file],
                   times_of(ordering, merge.cursor->step.file)->path);
    while (ok && merge.cursors > 0)
        ok = take_time(&merge, ordering, &same, timeline, error);
    free(same.segment);
    free(merge.cursor);
    if (ordering->rules->keeps_order)
        restore_order(timeline);
    for (const struct segment *segment = timeline->segment;
         ok && !ordering->rules->keeps_order && segment < timeline->segment + timeline->segments;
         segment++)
        ok = check_for_summary(ordering, timeline, segment, 0, error) &&
             check_for_summary(ordering, timeline, segment, segment->count - 1, error);
    return ok;
}

static void join_times(const struct ordering *ordering, const struct timeline *timeline,
                       struct times *joined)
{
    const struct times *first = times_of(ordering, timeline->first_file);
    const struct segment *end = timeline->segment + timeline->segments;
    const int axis = joined->axis;
    times_free(joined);
    *joined = (struct times){text_copy(first->path),
                             text_copy(first->bounds_path),
                             axis,
                             first->is_coordinate,
                             first->is_text,
                             first->is_climatology,
                             .are_read = true,
                             .units = text_copy(first->units),
                             .calendar = text_copy(first->calendar),
                             .clock = first->clock,
                             .has_bounds = true};
    for (const struct segment *segment = timeline->segment; segment < end; segment++) {
        joined->has_bounds &= times_of(ordering, segment->file)->has_bounds;
        joined->precision = MAX(joined->precision, times_of(ordering, segment->file)->precision);
        joined->count += segment->count;
    }
    for (const struct segment *segment = timeline->segment; segment < end; segment++) {
        for (uint64_t i = 0; i < segment->count; i++) {
            const struct step step = step_at(ordering, segment, i);
            sequence_add(&joined->value, step.time);
            for (int side = 0; joined->has_bounds && side < 2; side++)
                sequence_add(&joined->bounds[side], bound_of(ordering, &step, side));
        }
    }
}

/* Half as long again as the longest step within a file, or else as the shortest between two. That
 * lets the lengths of months pass. */
static instant longest_usual_step(const struct timeline *timeline, const struct times *times)
{
    instant within = 0, between = LATEST_INSTANT;
    uint64_t at = 0;
    for (const struct segment *segment = timeline->segment;
         segment < timeline->segment + timeline->segments; segment++) {
        for (uint64_t i = 0; i < segment->count; i++, at++) {
            const instant step = at > 0 ? times_at(times, at) - times_at(times, at - 1) : 0;
            if (i > 0 || at == 0 || segment->file == segment[-1].file)
                within = MAX(within, MAX(step, -step));
            else
                between = MIN(between, MAX(step, -step));
        }
    }
    return (within > 0 ? within : between) * 3 / 2;
}

/* Two steps have no others to be compared with, but their bounds may show a gap. */
static char *describe_gaps(const struct ordering *ordering, const struct timeline *timeline,
                           const struct times *times)
{
    const instant usual = longest_usual_step(timeline, times);
    char *text = NULL;
    uint64_t at = 0;
    for (size_t i = 1; i < timeline->segments; i++) {
        const struct segment *before = &timeline->segment[i - 1], *after = before + 1;
        at += before->count;
        const instant width = times_bound(times, at - 1, 1) - times_bound(times, at - 1, 0);
        const bool apart = times_at(times, at) - times_at(times, at - 1) > usual ||
                           (times->count == 2 && width > 0 &&
                            times_bound(times, at, 0) - times_bound(times, at - 1, 1) > width / 2);
        if (before->file == after->file || !apart)
            continue;
        if (text) {
            char *longer = text_format("%s, and more after it", text);
            free(text);
            return longer;
        }
        text = text_format("there is a gap in time from %s in %s to %s in %s",
                           times_describe(times, times_at(times, at - 1)).text,
                           ordering->paths->text[before->file],
                           times_describe(times, times_at(times, at)).text,
                           ordering->paths->text[after->file]);
    }
    return text;
}

bool timeline_by_time(const struct header *headers, const struct text_list *paths,
                      const struct timeline_rules *rules, struct timeline *timeline,
                      struct times *joined, struct error *error)
{
    const struct ordering ordering = {headers, paths, rules,
                                      allocate(paths->count, sizeof(instant))};
    const bool events = are_events(&ordering);
    uint64_t steps = 0;
    bool ok = true;
    for (size_t file = 0; ok && file < paths->count; file++) {
        steps += headers[file].times.count;
        ok = timeline_check_clock(headers, paths, file, error) &&
             (steps <= MAX_TIMES || FAIL(error, "a series has at most %d times", MAX_TIMES));
        if (events)
            append(timeline, (struct segment){file, 0, headers[file].times.count});
    }
    ok = ok && (events ? rules->keeps_order || check_for_copies(&ordering, error)
                       : order_steps(&ordering, timeline, error));
    timeline->first_file = timeline->segments > 0 ? timeline->segment->file : 0;
    timeline->by_time = !events;
    if (ok)
        join_times(&ordering, timeline, joined);
    if (ok && !events)
        timeline->warning = describe_gaps(&ordering, timeline, joined);
    free(ordering.start);
    return ok;
}
