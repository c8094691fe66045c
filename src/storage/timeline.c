#include "src/storage/timeline.h"

#include <stdlib.h>
#include <sys/param.h>

struct step {
    long double time; /* in the units of the first file listed */
    uint64_t index;
    size_t file;
};

struct ordering {
    const struct header *header;
    const struct text_list *paths;
    long double *start; /* of each file: its earliest time, or its place in the list */
    struct step *step;
    size_t steps;
};

static void append(struct timeline *timeline, struct stretch stretch)
{
    struct stretch *last = timeline->stretches ? &timeline->stretch[timeline->stretches - 1] : NULL;
    if (last && last->file == stretch.file && last->first + last->count == stretch.first) {
        last->count += stretch.count;
    } else if (stretch.count > 0) {
        timeline->stretch = array_with_room(timeline->stretch, timeline->stretches, sizeof stretch);
        timeline->stretch[timeline->stretches++] = stretch;
    }
}

struct timeline timeline_as_listed(const struct header *headers, size_t files)
{
    struct timeline timeline = {0};
    for (size_t i = 0; i < files; i++)
        append(&timeline, (struct stretch){i, 0, headers[i].length});
    return timeline;
}

/* The standard calendar and the proleptic one have the same dates since 1582. */
static bool calendars_are_equal(const char *a, const char *b)
{
    enum calendar first, second;
    if (!calendar_parse(a, &first) || !calendar_parse(b, &second))
        return texts_equal(a, b);
    return first == second || MAX(first, second) <= CALENDAR_GREGORIAN;
}

static bool find_conversion(const struct ordering *ordering, size_t from, size_t to,
                            struct conversion *conversion, struct error *error)
{
    const struct times *a = &ordering->header[from].times, *b = &ordering->header[to].times;
    char *const *path = ordering->paths->text;
    if (!calendars_are_equal(a->calendar, b->calendar))
        return FAIL(error, "%s has the calendar %s, but %s has %s", path[from],
                    a->calendar ? a->calendar : "standard", path[to],
                    b->calendar ? b->calendar : "standard");
    return units_convert(a->units, a->calendar, b->units, b->calendar, conversion) ||
           FAIL(error, "the times of %s are in '%s', which cannot be converted to the '%s' of %s",
                path[from], a->units, b->units, path[to]);
}

static bool list_steps(struct ordering *ordering, bool keep_order, struct error *error)
{
    for (size_t file = 0; file < ordering->paths->count; file++) {
        const struct times *times = &ordering->header[file].times;
        struct conversion conversion;
        if (!find_conversion(ordering, file, 0, &conversion, error))
            return false;
        if (ordering->steps + times->count > MAX_TIMES)
            return FAIL(error, "a series has at most %d times", MAX_TIMES);
        ordering->start[file] = keep_order ? (long double)file : INFINITY;
        for (uint64_t i = 0; i < times->count; i++) {
            const struct step step = {times->value[i] * conversion.factor + conversion.shift, i,
                                      file};
            ordering->step = array_with_room(ordering->step, ordering->steps, sizeof step);
            ordering->step[ordering->steps++] = step;
            if (!keep_order)
                ordering->start[file] = fminl(ordering->start[file], step.time);
        }
    }
    return true;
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

/* Times that were stored with different epochs are equal to within their rounding. */
static bool is_same_time(const struct ordering *ordering, const struct step *a,
                         const struct step *b)
{
    const long double larger = fmaxl(fabsl(ordering->header[a->file].times.value[a->index]),
                                     fabsl(ordering->header[b->file].times.value[b->index]));
    const bool whole = a->time == truncl(a->time) && b->time == truncl(b->time);
    return fabsl(a->time - b->time) <=
           (whole ? 0 : fminl(0x1p-50L * fmaxl(larger, fabsl(a->time)), 1e-6L));
}

/* For steps in order of time. */
static bool drop_repeats(struct ordering *ordering, enum overlap overlap, struct error *error)
{
    struct step *kept = ordering->step, *end = ordering->step + ordering->steps;
    for (struct step *first = ordering->step, *next; first < end; first = next) {
        size_t winner = first->file;
        for (next = first + 1; next < end && is_same_time(ordering, first, next); next++) {
            if (next->file != first->file && overlap == OVERLAP_REFUSED)
                return FAIL(error,
                            "%s and %s both have the time %s; choose with --overlap first or "
                            "--overlap last, or use --stack for the members of an ensemble",
                            ordering->paths->text[first->file], ordering->paths->text[next->file],
                            times_describe(&ordering->header->times, first->time).text);
            if (starts_before(ordering, next->file, winner) == (overlap == OVERLAP_FIRST))
                winner = next->file;
        }
        for (const struct step *step = first; step < next; step++)
            if (step->file == winner)
                *kept++ = *step;
    }
    ordering->steps = kept - ordering->step;
    return true;
}

static bool join_times(const struct ordering *ordering, const struct timeline *timeline,
                       struct times *joined, struct error *error)
{
    const struct times *first = &ordering->header[timeline->first_file].times;
    bool bounded = true;
    for (size_t i = 0; i < timeline->stretches; i++)
        bounded &= ordering->header[timeline->stretch[i].file].times.bounds != NULL;
    joined->units = text_format("%s", first->units);
    joined->calendar = first->calendar ? text_format("%s", first->calendar) : NULL;
    joined->value = allocate(ordering->steps + 1, sizeof *joined->value);
    joined->bounds = bounded ? allocate(2 * ordering->steps + 1, sizeof *joined->bounds) : NULL;
    for (const struct stretch *stretch = timeline->stretch;
         stretch < timeline->stretch + timeline->stretches; stretch++) {
        const struct times *own = &ordering->header[stretch->file].times;
        struct conversion by;
        if (!find_conversion(ordering, stretch->file, timeline->first_file, &by, error))
            return false;
        for (uint64_t i = stretch->first; i < stretch->first + stretch->count;
             i++, joined->count++) {
            joined->value[joined->count] = own->value[i] * by.factor + by.shift;
            for (int side = 0; bounded && side < 2; side++)
                joined->bounds[2 * joined->count + side] =
                    own->bounds[2 * i + side] * by.factor + by.shift;
        }
    }
    return true;
}

/* Half as long again as the longest step within a file, or else as the shortest between two. That
 * lets the lengths of months pass. */
static long double longest_usual_step(const struct ordering *ordering, const long double *time)
{
    long double within = 0, between = INFINITY;
    for (size_t i = 1; i < ordering->steps; i++) {
        if (ordering->step[i].file == ordering->step[i - 1].file)
            within = fmaxl(within, fabsl(time[i] - time[i - 1]));
        else
            between = fminl(between, fabsl(time[i] - time[i - 1]));
    }
    return 1.5L * (within > 0 ? within : between);
}

/* Two steps have no others to be compared with, but their bounds may show a gap. */
static char *describe_gaps(const struct ordering *ordering, const struct times *times)
{
    const long double usual = longest_usual_step(ordering, times->value), *bounds = times->bounds;
    size_t gaps = 0, at = 0;
    for (size_t i = ordering->steps; i-- > 1;) {
        const long double width = bounds ? bounds[2 * i - 1] - bounds[2 * i - 2] : 0;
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
                      const struct input_options *options, struct timeline *timeline,
                      struct times *joined, struct error *error)
{
    struct ordering ordering = {headers, paths, allocate(paths->count, sizeof(long double)), NULL,
                                0};
    bool ok = list_steps(&ordering, options->join != NULL, error);
    if (ok && ordering.steps > 0) {
        qsort(ordering.step, ordering.steps, sizeof *ordering.step, by_time);
        ok = drop_repeats(&ordering, options->overlap, error);
        if (options->join)
            qsort(ordering.step, ordering.steps, sizeof *ordering.step, by_place);
        timeline->first_file = ordering.step->file;
    }
    for (size_t i = 0; ok && i < ordering.steps; i++)
        append(timeline, (struct stretch){ordering.step[i].file, ordering.step[i].index, 1});
    ok = ok && join_times(&ordering, timeline, joined, error);
    if (ok)
        timeline->warning = describe_gaps(&ordering, joined);
    free(ordering.step);
    free(ordering.start);
    return ok;
}
