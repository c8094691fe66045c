/* regrid: a map from the domain's horizontal axes to those of another grid. */
#pragma once

#include "src/query/query.h"

/* Not collective. */
bool regridding_define(struct query *query, const struct query_resources *resources,
                       struct error *error);
