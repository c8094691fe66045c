/* Lowering a query whose result has an element for each of its domain's. */
#pragma once

#include "src/query/lowering/values.h"

/* Where nothing can be missing, the elements that are written are those that are summed. */
bool lower_calculation(struct lowering *lowering, struct error *error);

void lower_generation(struct query *query);
