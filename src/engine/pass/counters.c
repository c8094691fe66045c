#include "src/engine/pass/counters.h"

#include "src/backend/running.h"
#include "src/cluster/reducing.h"
#include "src/engine/pass/band.h"
#include "src/engine/pass/store_cells.h"
#include "src/reduce/narrowing.h"

#include <stdlib.h>
#include <sys/param.h>

/* A worker gathers so many words of the tables at a time, and narrows so many cells. */
enum { RANGE_WORDS = 1 << 17, RANGE_CELLS = 1 << 11 };

struct counted_band {
    struct band base;
    struct counters counters;
    struct buffer *copy; /* of the tables, for each worker that has needed one */
    bool per_worker;     /* in this pass */
    pthread_mutex_t lock;
    uint64_t candidates; /* the most that a table may get in the next pass */
};

static bool count_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct counted_band *band = context;
    struct cell_target target = {.counting = band->counters.added,
                                 .host_counting = band->counters.host,
                                 .locks = &band->base.locks};
    const struct box tile = band_tile(&band->base.tiles, index, &target.map);
    if (band->per_worker && !workspace_uses_device(&worker->workspace)) {
        struct buffer *copy = &band->copy[worker - band->base.pipeline->worker];
        if (!copy->data && !buffer_open(copy, band->counters.words.bytes, error))
            return false;
        target.host_counting.words = copy->data;
        target.locks = NULL;
    }
    return worker_add(worker, &tile, &target, error);
}

/* Empties the workers' copies as it goes, for the next pass. */
static bool gather_range(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct counted_band *band = context;
    const struct counters *counters = &band->counters;
    const size_t first = index * RANGE_WORDS,
                 count = MIN(RANGE_WORDS, counters_sum_words(counters) - first);
    uint64_t *all = (uint64_t *)counters->host.words + first;
    phase_begin(PHASE_COMBINE);
    for (int i = 0; band->per_worker && i < band->base.pipeline->workers; i++) {
        uint64_t *copy = band->copy[i].data;
        for (size_t k = 0; copy && k < count; k++) {
            if (copy[first + k] != 0) {
                all[k] += copy[first + k];
                copy[first + k] = 0;
            }
        }
    }
    phase_end(&worker->phases, PHASE_COMBINE);
    return !counters->backend->is_device ||
           workspace_fetch_words(&worker->workspace, (uint64_t *)counters->added.words + first, all,
                                 count, counters->host.mode != COLLECT_KEYS, error);
}

/* Counts add up, wherever they were made. Collected keys must all go to one set of tables. */
static bool count_pass(struct counted_band *band, uint64_t candidates, struct error *error)
{
    struct band *base = &band->base;
    struct pipeline *pipeline = base->pipeline;
    struct counters *counters = &band->counters;
    if (!counters_prepare(counters, candidates, error))
        pipeline_fail(pipeline, error);
    const bool collects = counters->host.mode == COLLECT_KEYS;
    band->per_worker = base->plan->band_per_worker && !collects;

    if (counters->host.known_bits == 0)
        pipeline->expected_passes = MAX(pipeline->expected_passes, counters_passes_left(counters));
    band_run_tiles(base, true, count_tile);
    if (band->per_worker || counters->backend->is_device)
        pipeline_run(pipeline, 0, divide_up(counters_sum_words(counters), RANGE_WORDS),
                     gather_range, band);
    if (!band_agree(base, true, error))
        return false;
    phase_begin(PHASE_COMBINE);
    if (base->team)
        team_sum(base->team, counters->host.words, counters_sum_words(counters));
    phase_end(&pipeline->phases, PHASE_COMBINE);
    return true;
}

static bool narrow_range(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct counted_band *band = context;
    const struct band *base = &band->base;
    const struct query *query = worker->shared->query;
    size_t first, count = band_range(base, RANGE_CELLS, index, &first);
    struct narrowed own = {0};
    phase_begin(PHASE_COMBINE);
    bool ok = narrow_cells(&band->counters, first, count, &own, error);
    phase_end(&worker->phases, PHASE_COMBINE);
    if (band->counters.host.known_bits == 0 && band_leads(base))
        worker->values += own.counted;
    pthread_mutex_lock(&band->lock);
    band->candidates = MAX(band->candidates, own.candidates);
    pthread_mutex_unlock(&band->lock);
    return ok || query_blame_inputs(query, error);
}

/* Ranks that share a band all narrow it, and so come to the same prefixes. Keys are not collected
 * there, nor in a later pass by cores that would wait for each other's locks. */
static bool select_band(struct band *base, struct error *error)
{
    struct counted_band *band = (struct counted_band *)base;
    struct pipeline *pipeline = base->pipeline;
    struct counters *counters = &band->counters;
    int passes = 0;
    counters_begin(counters, base->tiles.runs);
    band->candidates = counters->reduction->terms.most_steps;
    do {
        const bool may_collect =
            !base->team &&
            (!base->plan->band_per_worker ||
             (passes == 0 ? band->candidates < counters->room : counters->backend->is_device));
        if (!count_pass(band, may_collect ? band->candidates : UINT64_MAX, error))
            return false;
        band->candidates = 0;
        pipeline_run(pipeline, 0, band_ranges(base, RANGE_CELLS), narrow_range, band);
        if (!band_agree(base, true, error))
            return false;
        /* A later pass would count the flags again. */
        pipeline_keep_totals(pipeline, ++passes == 1);
    } while (counters_advance(counters) && !pipeline->stopping);
    pipeline->passes = MAX(pipeline->passes, passes);
    return band_store(base, &(struct finished){counters->rank, counters->cells, counters->state},
                      error);
}

static bool store_counts(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct counters *counters = &((struct counted_band *)context)->counters;
    const uint64_t *words = counters->host.words;
    (void)index;
    for (size_t i = 0; i < FIRST_TABLE + counters->host.table_words; i++)
        worker->values += words[i];
    return store_histogram(worker, words, error);
}

static bool bin_band(struct band *base, struct error *error)
{
    struct counted_band *band = (struct counted_band *)base;
    counters_begin(&band->counters, 1);
    if (!count_pass(band, UINT64_MAX, error))
        return false;
    pipeline_run(base->pipeline, 0, band_leads(base), store_counts, band);
    return true;
}

bool pass_counters(struct pipeline *pipeline, struct error *error)
{
    const struct worker_shared *shared = &pipeline->shared;
    const struct reduction *reduction = &shared->query->reduction;
    struct counted_band *band = allocate(1, sizeof *band);
    band_begin(&band->base, pipeline);
    band->copy = allocate(pipeline->workers, sizeof *band->copy);
    pthread_mutex_init(&band->lock, NULL);
    bool ok = counters_open(&band->counters, reduction, shared->backend, shared->plan->cell_room,
                            band_most_runs(&band->base), shared->plan->tile_cells, error);
    ok = band_agree(&band->base, ok, error) &&
         band_each(&band->base, reduction->terms.bins ? bin_band : select_band, error);
    counters_close(&band->counters);
    for (int i = 0; i < pipeline->workers; i++)
        buffer_close(&band->copy[i]);
    free(band->copy);
    free(band);
    return ok;
}
