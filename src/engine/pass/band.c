#include "src/engine/pass/band.h"

#include "src/engine/pass/store_cells.h"

#include <sys/param.h>

void band_begin(struct band *band, struct pipeline *pipeline)
{
    const struct share *share = &pipeline->shared.share;
    band->pipeline = pipeline;
    band->plan = pipeline->shared.plan;
    band->team = band->plan->split ? pipeline->context->team : NULL;
    band->first = band->team ? 0 : share->first;
    band->end = band->team ? band->plan->kept.count : share->first + share->count;
}

uint64_t band_most_runs(const struct band *band)
{
    return MIN(band->plan->band_tiles, band->end - band->first) * band->plan->box_groups;
}

/* Ranks that share the bands learn of a failure together, in band_agree. */
bool band_each(struct band *band, bool (*reduce)(struct band *band, struct error *error),
               struct error *error)
{
    const struct plan *plan = band->plan;
    bool ok = true;
    for (uint64_t box = band->first; ok && box < band->end && !band->pipeline->stopping;
         box += plan->band_tiles) {
        band->tiles = band_tiles_of(band->pipeline->shared.query, plan, box,
                                    MIN(plan->band_tiles, band->end - box));
        ok = reduce(band, error);
        band_tiles_free(&band->tiles);
    }
    return ok;
}

bool band_agree(const struct band *band, bool ok, struct error *error)
{
    if (!ok)
        pipeline_fail(band->pipeline, error);
    return !band->team || pipeline_settle(band->pipeline, error);
}

static struct box tile_at(const struct plan *plan, uint64_t index, void *band)
{
    struct cell_map ignored;
    (void)plan;
    return band_tile(&((struct band *)band)->tiles, index, &ignored);
}

void band_run_tiles(struct band *band, bool computes, pipeline_action *action)
{
    uint64_t first = 0;
    const uint64_t count =
        band->team ? team_share(band->team, band->tiles.count, &first) : band->tiles.count;
    (computes ? pipeline_run_tiles : pipeline_read_tiles)(band->pipeline, first, count, tile_at,
                                                          action, band);
}

uint64_t band_ranges(const struct band *band, uint64_t most)
{
    return band->tiles.runs * divide_up(band->plan->tile_cells, most);
}

size_t band_range(const struct band *band, uint64_t most, uint64_t index, size_t *first)
{
    const uint64_t per_run = divide_up(band->plan->tile_cells, most), run = index / per_run,
                   start = index % per_run * most;
    const struct box cells = band_cells(&band->tiles, run);
    *first = run * band->plan->tile_cells + start;
    return start < box_count(&cells) ? MIN(most, box_count(&cells) - start) : 0;
}

struct storing {
    const struct band *band;
    const struct finished *finished;
    uint64_t parts_per_run;
};

static bool store_part(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct storing *storing = context;
    const struct plan *plan = storing->band->plan;
    const uint64_t run = index / storing->parts_per_run, number = index % storing->parts_per_run;
    const struct query *query = worker->shared->query;
    const struct box cells = band_cells(&storing->band->tiles, run);
    const struct grid parts = plan_stored_boxes(plan, &cells);
    if (number >= parts.count || run % query_chunk_groups(query) != 0)
        return true;
    const struct box part = grid_box(&parts, number);
    return store_cells(worker, storing->finished, run * plan->tile_cells, &cells, &part, error);
}

bool band_store(struct band *band, const struct finished *finished, struct error *error)
{
    const struct box largest =
        box_flatten(&band->plan->kept.first,
                    band->plan->reduced & ~band->pipeline->shared.query->computation->map.axes);
    struct storing storing = {band, finished, plan_stored_boxes(band->plan, &largest).count};
    pipeline_run(band->pipeline, 0, band_leads(band) ? band->tiles.runs * storing.parts_per_run : 0,
                 store_part, &storing);
    return band_agree(band, true, error);
}
