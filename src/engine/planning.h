/* What the planner is told of a query, and of the ranks that are to run it. */
#ifndef CUDIST_PLANNING_H
#define CUDIST_PLANNING_H

#include "src/engine/plan.h"
#include "src/engine/session.h"
#include "src/query/query.h"

/* Collective, and fails on all ranks or none. `output` is the file's name for messages, or null. */
bool planning_make(const struct query *query, const struct session *session, const char *output,
                   struct plan *plan, struct error *error);

#endif
