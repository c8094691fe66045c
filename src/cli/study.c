/* `cudist scale` and `cudist report`, which both end in a curve. */
#include "src/cli/command.h"
#include "src/engine/record.h"
#include "src/study/journal.h"
#include "src/study/plot.h"
#include "src/study/scale.h"

#include <stdio.h>

enum { DEFAULT_REPEATS = 5 };

/* A study that has run for this long reports each point that it starts. */
static const double QUIET_SECONDS = 2;

static bool begin(struct call *call, struct error *error)
{
    const struct options *options = call->options;
    bool ok = call->team->rank != 0 || !options->plot ||
              plot_prepare(options->plot, options->given & OPTION(FORCE), &call->draft[DRAFT_PLOT],
                           error);
    return team_agree(call->team, ok, error);
}

/* On rank 0. */
static bool finish(struct call *call, struct curve *curve, struct error *error)
{
    const char *plot = call->options->plot;
    return curve_finish(curve, call->record, error) &&
           (!plot || plot_draw(call->record, plot, &call->draft[DRAFT_PLOT], error));
}

/* The powers of two and all of the job's ranks, unless the user has chosen. */
static bool choose_counts(const struct call *call, struct counts *counts, struct error *error)
{
    int available = call->team->ranks, parts = call->options->parts;
    *counts = call->options->ranks;
    if (counts->count == 0) {
        for (int64_t ranks = 1; ranks < available; ranks *= 2)
            counts->value[counts->count++] = (int)ranks;
        counts->value[counts->count++] = available;
    }
    int most = counts->value[counts->count - 1];
    if (most > available)
        return FAIL_USAGE(error,
                          "--ranks asks for %d, but the job has %d; start it with mpirun -np %d",
                          most, available, most);
    return parts == 0 || parts >= most ||
           FAIL_USAGE(error, "--parts %d is fewer than the %d ranks", parts, most);
}

static void note_method(struct call *call, const struct study *study)
{
    json *map = json_at(call->record, "study");
    json_put(map, "placement", json_text(study->spread ? "spread" : "fill"));
    json_put(map, "cold", json_flag(study->cold));
    const json *first = json_item(json_at(call->record, "points"), 0);
    if (study->cold && json_object_get_boolean(json_at(first, "from_cache")))
        record_warn(call->record,
                    "--cold had no effect: the reads still came from memory, as they do on tmpfs");
}

bool run_scale(struct call *call, struct error *error)
{
    const struct options *options = call->options;
    struct curve curve = {.weak = options->given & OPTION(WEAK)};
    struct study study = {options->repeat ? options->repeat : DEFAULT_REPEATS,
                          options->given & OPTION(SPREAD), options->given & OPTION(COLD),
                          options->parts};
    struct counts counts;
    bool leads = call->team->rank == 0,
         ok = choose_counts(call, &counts, error) && begin(call, error);
    if (curve.weak && study.parts == 0)
        study.parts = counts.value[counts.count - 1];
    double start = timing_now();
    for (int i = 0; ok && i < counts.count; i++) {
        if (leads && call->session.show_progress && timing_now() - start > QUIET_SECONDS)
            fprintf(stderr, "progress: point %d of %d, on %d ranks\n", i + 1, counts.count,
                    counts.value[i]);
        ok = scale_measure(&call->session, &options->request, &study, counts.value[i], &curve,
                           &call->draft[DRAFT_OUTPUT], error);
    }
    ok = ok && team_agree(call->team, !leads || finish(call, &curve, error), error);
    if (ok && leads)
        note_method(call, &study);
    curve_free(&curve);
    return ok;
}

static bool merge(struct call *call, struct error *error)
{
    const struct options *options = call->options;
    struct curve curve = {.weak = options->given & OPTION(WEAK)};
    bool ok = true;
    for (int i = 0; ok && i < options->operand_count; i++)
        ok = journal_read(options->operands[i], &curve, error);
    ok = ok && finish(call, &curve, error);
    curve_free(&curve);
    return ok;
}

bool run_report(struct call *call, struct error *error)
{
    return begin(call, error) &&
           team_agree(call->team, call->team->rank != 0 || merge(call, error), error);
}
