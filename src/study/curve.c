#include "src/study/curve.h"

#include "src/core/memory.h"
#include "src/core/text.h"
#include "src/core/timing.h"
#include "src/record/record.h"
#include "src/study/workload.h"

#include <stdlib.h>

/* How far the bytes per rank may differ within a weak study. */
static const double WEAK_TOLERANCE = 0.05;

struct run {
    json *record;
    const json *figures; /* the record of a job, or one of its points for a study */
    char *source_name;
    int ranks;
    double seconds;
};

static double bytes_of(const struct run *run)
{
    return json_number_at(json_at(run->figures, "bytes") ? run->figures : run->record, "bytes");
}

static bool add_run(struct curve *curve, json *record, const json *figures, const json *seconds,
                    const char *source_name, struct error *error)
{
    double ranks = json_number_at(figures, "ranks"), time = json_number(seconds);
    if (!(ranks >= 1 && ranks <= INT32_MAX && ranks == floor(ranks)))
        return FAIL(error, "%s: the record has no count of ranks", source_name);
    if (!(time >= 1e-12 && time <= 1e12))
        return FAIL(error, "%s: the record has no time above zero", source_name);
    curve->run = must_have(reallocarray(curve->run, curve->runs + 1, sizeof *curve->run));
    curve->run[curve->runs++] =
        (struct run){json_object_get(record), figures, text_copy(source_name), (int)ranks, time};
    return true;
}

static bool add_point(struct curve *curve, json *record, const json *point, const char *source_name,
                      struct error *error)
{
    const json *samples = json_at(point, "samples");
    for (size_t i = 0; i < json_length(samples); i++)
        if (!add_run(curve, record, point, json_item(samples, i), source_name, error))
            return false;
    return json_length(samples) > 0 ||
           add_run(curve, record, point, json_at(point, "seconds"), source_name, error);
}

static bool belongs(struct curve *curve, const json *record, const char *source_name,
                    struct error *error)
{
    if (curve->runs == 0) {
        curve->weak |= workload_is_weak(record);
        return true;
    }
    const char *difference = workload_difference(curve->run->record, record, curve->weak);
    if (json_at(record, "points") && workload_is_weak(record) != curve->weak)
        difference = "kind of scaling";
    return !difference ||
           FAIL(error,
                "%s and %s are different workloads: they differ in the %s; report them apart%s",
                curve->run->source_name, source_name, difference,
                strcmp(difference, "inputs") == 0 && !curve->weak
                    ? ", or use --weak if the input grows with the ranks"
                    : "");
}

bool curve_add(struct curve *curve, json *record, const char *source_name, struct error *error)
{
    const json *points = json_at(record, "points"),
               *work = json_at(json_at(record, "seconds"), "work");
    if (!json_at(record, "schema") || !json_at(record, "command"))
        return FAIL(error, "%s: this is not a record from cudist --json", source_name);
    if (json_number_at(record, "schema") != RECORD_SCHEMA)
        return FAIL(error, "%s: this cudist reads records of schema %d only", source_name,
                    RECORD_SCHEMA);
    if (!work && json_length(points) == 0)
        return FAIL(error, "%s: the record has neither seconds.work nor points", source_name);
    if (!belongs(curve, record, source_name, error))
        return false;
    for (size_t i = 0; i < json_length(points); i++)
        if (!add_point(curve, record, json_item(points, i), source_name, error))
            return false;
    return json_length(points) > 0 || add_run(curve, record, record, work, source_name, error);
}

static int by_ranks_and_time(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return a->ranks != b->ranks ? a->ranks - b->ranks
                                : (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

/* Compared as text, which tells -0.0 from 0.0 and keeps every digit of an integer. */
static bool all_gave_the_same(const struct curve *curve, const char *key, struct error *error)
{
    const struct run *known = NULL;
    for (const struct run *run = curve->run; run < curve->run + curve->runs; run++) {
        if (!json_at(run->figures, key))
            continue;
        if (!known || (curve->weak && known->ranks != run->ranks))
            known = run;
        const char *expected = json_show_at(known->figures, key);
        if (json_at(known->figures, key) != json_at(run->figures, key) &&
            strcmp(expected, json_show_at(run->figures, key)) != 0)
            return FAIL(
                error,
                "the results differ: %s gave the %s %.300s on %d ranks, but %s gave %.300s on %d",
                known->source_name, key, expected, known->ranks, run->source_name,
                json_show_at(run->figures, key), run->ranks);
    }
    return true;
}

static bool grows_with_ranks(const struct curve *curve, struct error *error)
{
    const struct run *base = curve->run;
    double each = bytes_of(base) / base->ranks;
    for (const struct run *run = base; run < base + curve->runs; run++)
        if (fabs(bytes_of(run) / run->ranks - each) > WEAK_TOLERANCE * each)
            return FAIL(error,
                        "%s and %s are different workloads: a weak study needs the same bytes per "
                        "rank, but they have %.0f and %.0f",
                        base->source_name, run->source_name, each, bytes_of(run) / run->ranks);
    return true;
}

/* Where the time of one run went. */
static void put_breakdown(json *point, const json *figures)
{
    const json *seconds = json_at(figures, "seconds"), *busy = json_at(seconds, "busy");
    const json *known = json_at(figures, "phases");
    json *phases = json_map();
    const char *longest = NULL;
    for (int p = 0; p < PHASE_COUNT; p++) {
        const char *name = phase_names[p];
        double time =
            known ? json_number_at(known, name) : json_number_at(json_at(seconds, name), "mean");
        if (time > (longest ? json_number_at(phases, longest) : 0))
            longest = name;
        json_put(phases, name, json_measured(time));
    }
    double mean = json_number_at(busy, "mean");
    json_put(point, "imbalance",
             mean > 0 ? json_measured(json_number_at(busy, "max") / mean - 1)
                      : json_object_get(json_at(figures, "imbalance")));
    json_put(point, "phase", json_text(longest));
    json_put(point, "phases", phases);
}

/* `runs` are in order of time. The base is the first point, which is this one if it is null. */
static json *point_record(const struct run *runs, size_t count, const json *base, bool weak)
{
    static const char *const copied[] = {"nodes",        "from_cache", "shared_gpus",
                                         "shared_cores", "result",     "digest"};
    const struct run *middle = &runs[(count - 1) / 2];
    double median = (middle->seconds + runs[count / 2].seconds) / 2;
    double growth = base ? runs->ranks / json_number_at(base, "ranks") : 1;
    double speedup = (base ? json_number_at(base, "seconds") / median : 1) * (weak ? growth : 1);
    json *point = json_map();
    json_put(point, "ranks", json_count(runs->ranks));
    json_put(point, "seconds", json_real(median));
    json *samples = json_put(point, "samples", json_list());
    for (size_t i = 0; i < count; i++)
        json_add(samples, json_real(runs[i].seconds));
    json_put(point, "spread", json_measured((runs[count - 1].seconds - runs->seconds) / median));
    json_put(point, "bytes", json_count((uint64_t)fmin(fmax(bytes_of(middle), 0), 0x1p63)));
    json_put(point, "gb_per_s", json_measured(1e-9 * bytes_of(middle) / median));
    json_put(point, "speedup", json_real(speedup));
    json_put(point, "efficiency", json_real(speedup / growth));
    json_put(point, "serial_fraction",
             base ? json_real((1 / speedup - 1 / growth) / (1 - 1 / growth)) : NULL);
    put_breakdown(point, middle->figures);
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        json_put(point, copied[i], json_object_get(json_at(middle->figures, copied[i])));
    return point;
}

static bool holds(const json *map, const char *key)
{
    return json_object_get_boolean(json_at(map, key));
}

static void warn_of_sharing(const json *points, const char *key, const char *what, json *record)
{
    char counts[256] = "";
    for (size_t i = 0; i < json_length(points); i++)
        if (holds(json_item(points, i), key))
            text_append(counts, sizeof counts, "%s%s", *counts ? ", " : "",
                        json_show_at(json_item(points, i), "ranks"));
    if (*counts)
        record_warn(record, "ranks shared %s in the runs on %s ranks, which understate the scaling",
                    what, counts);
}

static void warn_of_mixtures(const struct curve *curve, json *record)
{
    const struct run *base = curve->run;
    bool caches = false, threads = false;
    for (const struct run *run = base; run < base + curve->runs; run++) {
        caches |= holds(run->figures, "from_cache") != holds(base->figures, "from_cache");
        threads |=
            json_number_at(run->record, "threads") != json_number_at(base->record, "threads");
    }
    if (caches)
        record_warn(record, "some runs read from the page cache and some from storage; "
                            "cudist scale --cold makes them alike");
    if (threads)
        record_warn(
            record,
            "the runs had different numbers of threads per rank; --threads fixes the number");
}

bool curve_finish(struct curve *curve, json *record, struct error *error)
{
    const struct run *end = curve->run + curve->runs;
    qsort(curve->run, curve->runs, sizeof *curve->run, by_ranks_and_time);
    if ((curve->weak && !grows_with_ranks(curve, error)) ||
        !all_gave_the_same(curve, "result", error) || !all_gave_the_same(curve, "digest", error))
        return false;
    workload_copy(end[-1].record, curve->weak, record);
    json *points = json_put(record, "points", json_list());
    for (const struct run *first = curve->run, *next = first; first < end; first = next) {
        while (next < end && next->ranks == first->ranks)
            next++;
        json_add(points, point_record(first, next - first, json_item(points, 0), curve->weak));
    }
    warn_of_sharing(points, "shared_gpus", "a GPU", record);
    warn_of_sharing(points, "shared_cores", "cores", record);
    warn_of_mixtures(curve, record);
    return true;
}

void curve_free(struct curve *curve)
{
    for (size_t i = 0; i < curve->runs; i++) {
        json_object_put(curve->run[i].record);
        free(curve->run[i].source_name);
    }
    free(curve->run);
}
