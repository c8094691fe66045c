/* What a trend is taken against: the dates or the coordinate of the one axis that is reduced, or
 * else its indices. */
#pragma once

#include "src/query/query.h"

/* For a query whose axes are defined. The units that the slope is per, or null. */
const char *abscissa_units(const struct query *query);

/* Holds the values, unless they are the indices; `*value` then has no node. Sets the terms'
 * `slope_unit` and `whole_bound`. */
bool abscissa_load(struct query *query, struct value *value, struct reduction_terms *terms,
                   struct error *error);
