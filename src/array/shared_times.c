#include "src/array/shared_times.h"

#include "src/cf/axis_values.h"

#include <stdlib.h>
#include <sys/param.h>

static char *segments_differ(const struct header *headers, struct segment a, struct segment b)
{
    if (a.count != b.count)
        return text_copy("they have different numbers of steps in the period that they share");
    const struct axis_values first = {AXIS_TIMES, ROLE_TIME, a.count,
                                      .times = &headers[a.file].times,
                                      .pick = pick_range(a.first, a.count)},
                             second = {AXIS_TIMES, ROLE_TIME, b.count,
                                       .times = &headers[b.file].times,
                                       .pick = pick_range(b.first, b.count)};
    return axis_values_differ(&first, &second, a.first);
}

static bool all_have_the_same_times(const struct header *headers, size_t files)
{
    bool same = true;
    for (size_t i = 1; same && i < files; i++) {
        char *text = segments_differ(headers, (struct segment){0, 0, headers->times.count},
                                     (struct segment){i, 0, headers[i].times.count});
        same = !text;
        free(text);
    }
    return same;
}

/* The steps that lie within the period of `shared`, which notes the nearest that do not. */
static struct segment segment_within(const struct times *times, size_t file,
                                     struct shared_times *shared)
{
    struct segment segment = {file, 0, 0};
    for (uint64_t i = 0; i < times->count; i++) {
        const instant when = times_middle(times, i);
        segment.first += when < shared->first;
        segment.count += when >= shared->first && when <= shared->last;
        if (when < shared->first)
            shared->before = MAX(shared->before, when);
        if (when > shared->last)
            shared->after = MIN(shared->after, when);
    }
    return segment;
}

bool shared_times_find(const struct header *headers, const struct text_list *paths,
                       struct timeline *timeline, struct shared_times *shared, struct error *error)
{
    *shared = (struct shared_times){!all_have_the_same_times(headers, paths->count), NO_INSTANT,
                                    LATEST_INSTANT, NO_INSTANT, LATEST_INSTANT};
    for (size_t i = 0; shared->are_partial && i < paths->count; i++) {
        const struct times *times = &headers[i].times;
        if (!timeline_check_clock(headers, paths, i, error))
            return false;
        if (times->count > 0 && times_rise(times)) {
            shared->first = MAX(shared->first, times_middle(times, 0));
            shared->last = MIN(shared->last, times_middle(times, times->count - 1));
        } else {
            shared->last = NO_INSTANT;
        }
    }
    timeline->segment = allocate(paths->count, sizeof *timeline->segment);
    for (size_t i = 0; shared->are_partial && i < paths->count; i++) {
        timeline->segment[timeline->segments++] = segment_within(&headers[i].times, i, shared);
        char *text = shared->first > shared->last || shared->last == NO_INSTANT
                         ? text_copy("the files share no period")
                         : segments_differ(headers, *timeline->segment, timeline->segment[i]);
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
