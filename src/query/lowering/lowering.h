/* From a query's expressions to its computation: what the program stores, and what the task takes.
 */
#pragma once

#include "src/query/query.h"

/* For a query whose domain is settled and whose axes are chosen. Sets its computation, its
 * reduction, and the encodings of its variables. */
bool lower_query(struct query *query, const struct query_resources *resources, struct error *error);
