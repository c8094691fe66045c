/* What is particular to the query of an inner stage, and to the uses of such a stage's result. */
#pragma once

#include "src/query/query.h"

/* Before the axes are matched. A result whose axes have no names gets back those that were reduced,
 * with length 1, as far as the other uses have them. Sets the domain's `lacking`. */
void inner_restore_axes(struct domain *domain);

/* Then, before anything is selected: finds the stage's own axes, and tells the domain how far later
 * windows reach beyond the selection. */
bool inner_prepare_selection(struct query *query, struct error *error);

/* Once the domain is settled: sets the query's `window_axis`, and checks that the window fits. */
bool inner_place_window(struct query *query, struct error *error);

/* True if the selection has left out the step before this position along the window's axis. */
bool inner_window_jumps(const struct query *query, uint64_t position);
