/* `cudist scale` and `cudist report`, which both end in a curve. */
#include "src/cli/command.h"
#include "src/core/timing.h"
#include "src/record/record.h"
#include "src/study/record_reader.h"
#include "src/study/scale.h"

#include <stdio.h>

enum { DEFAULT_REPEATS = 5 };

/* A study that has run for this long reports each point that it starts. */
static const double QUIET_SECONDS = 2;

/* On rank 0. */
static bool finish(struct invocation *invocation, struct curve *curve, struct error *error)
{
    return curve_finish(curve, invocation->record, error) &&
           draw_plot(invocation, plot_curve, error);
}

/* The powers of two and all of the job's ranks, unless the user has chosen. */
static bool choose_counts(const struct invocation *invocation, struct counts *counts,
                          struct error *error)
{
    int available = invocation->team->ranks, parts = invocation->options->parts;
    *counts = invocation->options->ranks;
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

static void note_method(struct invocation *invocation, const struct study *study)
{
    json *map = json_at(invocation->record, "study");
    json_put(map, "placement", json_text(study->spread ? "spread" : "fill"));
    json_put(map, "cold", json_flag(study->cold));
    const json *first = json_item(json_at(invocation->record, "points"), 0);
    if (study->cold && json_object_get_boolean(json_at(first, "from_cache")))
        record_warn(invocation->record,
                    "--cold had no effect: the reads still came from memory, as they do on tmpfs");
}

bool run_scale(struct invocation *invocation, struct error *error)
{
    const struct options *options = invocation->options;
    struct curve curve = {.weak = options->given & OPTION(WEAK)};
    struct study study = {options->repeat ? options->repeat : DEFAULT_REPEATS,
                          options->given & OPTION(SPREAD), options->given & OPTION(COLD),
                          options->parts};
    struct counts counts;
    bool leads = invocation->team->rank == 0,
         ok = choose_counts(invocation, &counts, error) && prepare_plot(invocation, error);
    if (curve.weak && study.parts == 0)
        study.parts = counts.value[counts.count - 1];
    double start = timing_now();
    for (int i = 0; ok && i < counts.count; i++) {
        if (leads && invocation->context.show_progress && timing_now() - start > QUIET_SECONDS)
            fprintf(stderr, "progress: point %d of %d, on %d ranks\n", i + 1, counts.count,
                    counts.value[i]);
        ok = scale_measure(&invocation->context, &options->request, &study, counts.value[i], &curve,
                           &invocation->temp_file[TEMP_FILE_OUTPUT], error);
    }
    ok = ok && team_agree(invocation->team, !leads || finish(invocation, &curve, error), error);
    if (ok && leads)
        note_method(invocation, &study);
    curve_free(&curve);
    return ok;
}

static bool merge(struct invocation *invocation, struct error *error)
{
    const struct options *options = invocation->options;
    struct curve curve = {.weak = options->given & OPTION(WEAK)};
    bool ok = true;
    for (int i = 0; ok && i < options->operand_count; i++)
        ok = record_reader_read(options->operands[i], &curve, error);
    ok = ok && finish(invocation, &curve, error);
    curve_free(&curve);
    return ok;
}

bool run_report(struct invocation *invocation, struct error *error)
{
    return prepare_plot(invocation, error) &&
           team_agree(invocation->team, invocation->team->rank != 0 || merge(invocation, error),
                      error);
}
