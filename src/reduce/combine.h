/* Combining the ranks' sums and cells on rank 0. Everything here is collective, and works in place.
 */
#pragma once

#include "kernels/common/cells.h"
#include "src/cluster/team.h"

/* Empties their positions. */
void combine_totals(const struct team *team, struct totals *totals, size_t count);
void combine_cells(const struct team *team, const struct cells *cells, size_t count);

/* Leaves the result on every rank. */
void combine_positions(const struct team *team, struct position positions[POSITION_COUNT]);
