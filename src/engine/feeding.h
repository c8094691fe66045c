/* A query that takes feeds runs its tiles in rounds, each of as many as the feeds can hold for. */
#pragma once

#include "src/engine/feed.h"
#include "src/engine/schedule.h"

/* The greatest depth of its feeds, or 0 if it takes none. */
int feeding_depth(const struct query *query);

/* A feed that may have no room for what one of the plan's tiles takes of it, or that the tiles
 * would have it make too often. Null if there is none. */
struct feed *feeding_find_misfit(const struct query *query, const struct plan *plan);

/* Has the feeds hold a round of the tiles from `first` on. `*count` is the most that it may have,
 * and is set to its tiles. */
bool feeding_begin_round(const struct query *query, const struct plan *plan, pipeline_tile *tile,
                         void *context, uint64_t first, uint64_t *count, struct error *error);
