/* From the texts of a request to a query's tree, its inputs and their uses. */
#pragma once

#include "src/query/query.h"

/* Adds the request's one or two values to a tree, from its expressions and its operands. */
bool resolving_parse_values(const struct request *request, struct syntax_tree *tree,
                            struct syntax *value[2], struct error *error);

/* Collective. */
bool resolving_open_inputs(struct query *query, const struct query_resources *resources,
                           struct error *error);
