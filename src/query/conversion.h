/* The units of a job's values, and --to-units. */
#pragma once

#include "src/query/query.h"

/* For a query whose uses are known. Sets its `units` and its `conversion`, and fails where operands
 * have different units, or the result cannot be converted. */
bool conversion_find(struct query *query, struct error *error);

/* The units of a figure of the values, once those are converted. Elements count as a mean. */
struct expression_units conversion_units_of(const struct query *query, enum figure figure);

/* The value in float64, and in the units that are wanted. */
struct value conversion_apply(struct graph *graph, struct value value,
                              struct conversion conversion);
