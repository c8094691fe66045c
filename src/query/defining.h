/* From a request to a query: opening its inputs, and working out its axes, types and result. */
#pragma once

#include "src/core/error.h"
#include "src/query/query.h"

/* Collective. Start from a zeroed query, and close it after a failure too. */
bool query_open(struct query *query, const struct request *request,
                const struct query_resources *resources, struct error *error);
/* Goes only as far as the domain, for one who wants to know how a request joins and selects. */
bool query_open_domain(struct query *query, const struct request *request,
                       const struct query_resources *resources, struct error *error);

void query_close(struct query *query);
