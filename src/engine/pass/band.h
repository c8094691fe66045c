/* A rank takes cells a band at a time, with a run of the pipeline for each stage.
 *
 * Where the plan is split, the ranks share out each band's tiles, rank 0 stores its cells, and
 * these functions are collective. Otherwise the band is this rank's alone: failures are left for
 * pipeline_settle, and band_agree is always true. */
#pragma once

#include "src/engine/pass/band_tiles.h"
#include "src/engine/pipeline.h"

/* A pass puts it first in a struct of its own, which its actions then get as their context. */
struct band {
    struct pipeline *pipeline;
    const struct plan *plan;
    const struct team *team; /* null unless the plan is split */
    uint64_t first, end;     /* the boxes of the plan's `kept` that this rank works on */
    struct band_tiles tiles; /* of the current band */
    struct cell_locks locks;
};

void band_begin(struct band *band, struct pipeline *pipeline);

/* The most runs that a band has. */
uint64_t band_most_runs(const struct band *band);

/* Calls `reduce` for each band in turn. */
bool band_each(struct band *band, bool (*reduce)(struct band *band, struct error *error),
               struct error *error);

bool band_agree(const struct band *band, bool ok, struct error *error);

/* True on the rank that finishes and stores the cells. */
static inline bool band_leads(const struct band *band)
{
    return !band->team || band->team->rank == 0;
}

/* Acts on each of the band's tiles that are this rank's. With `computes`, the action runs the tile
 * in the worker's workspace. */
void band_run_tiles(struct band *band, bool computes, pipeline_action *action);

/* The band's cells in ranges of at most `most`, none of which crosses into another run. band_range
 * gives the number of cells in one, which is 0 past the end of a run at the region's edge. */
uint64_t band_ranges(const struct band *band, uint64_t most);
size_t band_range(const struct band *band, uint64_t most, uint64_t index, size_t *first);

/* Stores the band's finished cells. */
bool band_store(struct band *band, const struct finished *finished, struct error *error);
