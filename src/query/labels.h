/* --labels, and the bins of a weighted histogram: maps that go by a key for each element. */
#pragma once

#include "src/query/query.h"

/* The axes that the labels vary along. */
axis_mask labels_axes(const struct query *query);

/* For the stage that finds which labels occur: takes one position along all other axes. */
void labels_narrow_domain(struct query *query);

/* True if --where is applied to the labels too, since it varies along no other axes. What it leaves
 * out then does not occur. */
bool labels_are_masked(const struct query *query);

/* Each adds a last axis to the domain, and makes the query's map. */
bool labels_define(struct query *query, struct error *error);
bool bins_define(struct query *query, struct error *error);
