/* One pass over a query's region: what the workers do with the tiles, and how the ranks' results
 * come together. */
#pragma once

#include "src/engine/pipeline.h"

/* Collective, and leaves the pipeline settled. On rank 0 it sets the totals of the whole region; of
 * a query with cells, these hold only the numbers missing and flagged. */
bool pass_run(struct pipeline *pipeline, struct totals totals[MAX_TOTALS], struct error *error);
