/* How a query's result is to be stored: its name, its chunks, its filters and its precision. */
#pragma once

#include "src/query/query.h"

/* Completes the query's `format`, which has its variables with their encodings. */
bool storing_define(struct query *query, struct error *error);

/* The name of the netCDF variable that the values are of alone, or null. The second gives it only
 * if the output's dataset is to have it. */
const char *storing_name_of_values(const struct query *query);
const char *storing_kept_name(const struct query *query);
