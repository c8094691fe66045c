/* What the planner is told of a query, and of the ranks that are to run it. */
#pragma once

#include "src/engine/context.h"
#include "src/engine/plan/plan.h"
#include "src/query/query.h"

/* Collective, and fails on all ranks or none. `output` is the file's name for messages, or null. */
bool planning_make(const struct query *query, const struct context *context, const char *output,
                   struct plan *plan, struct error *error);
