/* How a query's result is to be stored: its name, its chunks, its filters and its precision. */
#pragma once

#include "src/query/query.h"

/* Completes the query's `format`, which has its variables with their encodings. */
bool storing_define(struct query *query, struct error *error);

/* The name of the netCDF variable that the result is of alone, or null. */
const char *storing_kept_name(const struct query *query);
