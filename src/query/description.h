/* What a query's output says of itself. */
#pragma once

#include "src/query/query.h"

/* Sets the descriptions of the query's variables. */
void description_write(struct query *query);
void description_free(struct query *query);

/* Those of the values that are reduced, or null. The caller frees them. */
char *description_units(const struct query *query);
