#include "src/study/bench.h"

#include "src/core/dtype.h"
#include "src/reduce/combine.h"
#include "src/study/gzip_trials.h"

#include <stdlib.h>
#include <sys/param.h>

enum { DEFAULT_REPEATS = 15, REDUCE_REPEATS = 101 };

/* The first few also run on wide data. The last two do not depend on the data, and run once. */
static const struct trial trials[] = {
    {"sum", FORMULA_NONE, KEEP_SUM, 0, BASELINE_SUM},
    {"stats", FORMULA_NONE, KEEP_ALL, 0, BASELINE_SUM},
    {"dot", FORMULA_NONE, KEEP_PRODUCTS, 0, BASELINE_DOT},
    {"add", FORMULA_ADD, 0, 0, BASELINE_COPY},
    {"add+sum", FORMULA_ADD, KEEP_SUM, 0, BASELINE_COPY},
    {"expression", FORMULA_SPEED, 0, 0, BASELINE_COPY},
    {"row sums", FORMULA_NONE, KEEP_SUM, 1 << 1, BASELINE_SUM},
    {"column sums", FORMULA_NONE, KEEP_SUM, 1 << 0, BASELINE_SUM},
    {"upload", FORMULA_NONE, 0, 0, BASELINE_UPLOAD},
    {"download", FORMULA_NONE, 0, 0, BASELINE_DOWNLOAD},
};

static const struct trial inflate_trial = {.name = "inflate"}, deflate_trial = {.name = "deflate"};

/* Their baseline runs on the cores. */
static bool is_of_gzip(const struct trial *trial)
{
    return trial == &inflate_trial || trial == &deflate_trial;
}

static const struct {
    enum dtype type;
    bool wide;
    size_t trials;
} rounds[] = {
    {DTYPE_FLOAT32, true, 3},
    {DTYPE_FLOAT32, false, COUNT_OF(trials) - 2},
    {DTYPE_FLOAT64, true, 3},
    {DTYPE_FLOAT64, false, COUNT_OF(trials)},
};

struct sample {
    struct timed kernel, baseline;
};

static double rate(const struct timed *timed)
{
    return timed->bytes ? 1e-9 * (double)timed->bytes / timed->seconds.median : 0;
}

static json *spread_record(struct spread seconds)
{
    json *map = json_map();
    json_put(map, "min", json_measured(seconds.min));
    json_put(map, "median", json_measured(seconds.median));
    json_put(map, "max", json_measured(seconds.max));
    return map;
}

static void put_rates(json *map, double own, double baseline)
{
    json_put(map, "gb_per_s", json_measured(own));
    json_put(map, "baseline_gb_per_s", baseline > 0 ? json_measured(baseline) : NULL);
    json_put(map, "ratio", baseline > 0 ? json_measured(own / baseline) : NULL);
}

/* A GPU counts once in the total, however many ranks took turns on it. */
static json *row_record(const struct context *context, const struct testbed *bed,
                        const struct trial *trial, const struct sample *samples)
{
    json *row = json_map(), *ranks = json_list();
    double own = 0, baseline = 0;
    for (int rank = 0; rank < context->team->ranks; rank++) {
        const struct sample *sample = &samples[rank];
        double sharers = MAX(context->all[rank].sharers, 1);
        if (sample->kernel.bytes == 0)
            continue;
        json *entry = json_add(ranks, json_map());
        json_put(entry, "rank", json_count(rank));
        json_put(entry, "bytes", json_count(sample->kernel.bytes));
        json_put(entry, "seconds", spread_record(sample->kernel.seconds));
        put_rates(entry, rate(&sample->kernel), rate(&sample->baseline));
        own += rate(&sample->kernel) / sharers;
        baseline += rate(&sample->baseline) / (is_of_gzip(trial) ? 1 : sharers);
    }
    json_put(row, "name", json_text(trial->name));
    json_put(row, "dtype", json_text(dtype_name(bed->type)));
    json_put(row, "data", json_text(bed->wide ? "wide" : "normal"));
    const char *name = is_of_gzip(trial)
                           ? "libdeflate"
                           : bed->backend->baseline_name(bed->backend, trial->baseline);
    json_put(row, "baseline", baseline > 0 ? json_text(name) : NULL);
    put_rates(row, own, baseline);
    json_put(row, "ranks", ranks);
    return row;
}

/* Ranks on one GPU take turns. All others run at the same time, as they do in a job. */
static bool run_row(const struct context *context, struct testbed *bed, const struct trial *trial,
                    int repeats, json *rows, struct error *error)
{
    const struct team *team = context->team;
    int turn = context_turn(context, team->rank), last_turn = (int)team_max(team, turn);
    struct sample mine = {0};
    for (int now = 0; now <= last_turn; now++) {
        bool ok = now != turn ||
                  (is_of_gzip(trial)
                       ? gzip_trial_run(bed, trial == &deflate_trial, context->mine.threads,
                                        repeats, &mine.kernel, &mine.baseline, error)
                       : trial_run(bed, trial, repeats, &mine.kernel, &mine.baseline, error));
        team_rest(team);
        if (!team_agree(team, ok, error))
            return false;
    }
    if (mine.kernel.bytes == 0)
        mine = (struct sample){.kernel = mine.baseline};
    struct sample *samples = team_gather(team, &mine, sizeof mine);
    if (team_max(team, mine.kernel.bytes) > 0)
        json_add(rows, row_record(context, bed, trial, samples));
    free(samples);
    return true;
}

/* The time from a barrier until rank 0 has the combined totals. */
static bool time_reduce(const struct team *team, json *record, struct error *error)
{
    double seconds[REDUCE_REPEATS];
    bool right = true;
    for (int i = 0; i < REDUCE_REPEATS; i++) {
        struct totals totals = {.missing = 1};
        team_barrier(team);
        double start = timing_now();
        combine_totals(team, &totals, 1);
        seconds[i] = timing_now() - start;
        right &= team->rank != 0 || totals.missing == team->ranks;
    }
    json *map = json_put(record, "reduce", json_map());
    json_put(map, "bytes", json_count(sizeof(struct totals)));
    json_put(map, "seconds", spread_record(timing_spread(seconds, REDUCE_REPEATS)));
    return team_agree(team, right || FAIL(error, "bench: MPI_Reduce gave a wrong sum"), error);
}

/* Three arrays must fit beside those of the other ranks on the GPU or the node. */
static uint64_t default_bytes(const struct context *context)
{
    const struct binding *mine = &context->mine;
    if (mine->device == NO_DEVICE)
        return context->backend->bench_bytes / context->team->local_ranks;
    return MIN(context->backend->bench_bytes, mine->gpu.memory_bytes / 5 / mine->sharers);
}

bool bench_run(const struct context *context, uint64_t bytes, int repeats, json *record,
               struct error *error)
{
    const struct team *team = context->team;
    struct testbed bed;
    repeats = repeats ? repeats : DEFAULT_REPEATS;
    bytes = team_min(team, bytes ? bytes : default_bytes(context));
    bool ok = testbed_open(&bed, context->backend, context->mine.threads, bytes, error) ||
              FAIL_WITHIN(error, "bench needs three arrays of --size %s", text_size(bytes).text);
    ok = team_agree(team, ok, error);
    json_put(record, "bytes", json_count(bed.bytes));
    json *rows = json_put(record, "kernels", json_list());
    for (size_t r = 0; ok && r < COUNT_OF(rounds); r++) {
        ok = team_agree(team, testbed_fill(&bed, rounds[r].type, rounds[r].wide, error), error);
        for (size_t t = 0; ok && t < rounds[r].trials; t++)
            ok = run_row(context, &bed, &trials[t], repeats, rows, error);
    }
    ok = ok && team_agree(team, testbed_fill(&bed, DTYPE_FLOAT32, false, error), error) &&
         run_row(context, &bed, &inflate_trial, repeats, rows, error) &&
         run_row(context, &bed, &deflate_trial, repeats, rows, error);
    testbed_close(&bed);
    return ok && time_reduce(team, record, error);
}
