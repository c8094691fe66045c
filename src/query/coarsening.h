/* --coarsen: a map that reduces blocks, and the coordinates of those. */
#pragma once

#include "src/query/query.h"

/* Once the axes of --axis and --by are among the reduced ones. */
bool coarsening_define(struct query *query, uint64_t budget, struct error *error);
