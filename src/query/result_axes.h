/* The axes of a query's result, with the coordinates that reducing gives them. */
#pragma once

#include "src/query/query.h"
#include "src/write/provenance.h"

/* The result's axes that are to be unlimited. */
axis_mask result_unlimited_axes(const struct query *query);

/* The caller frees it with result_provenance_free. */
struct provenance result_provenance(const struct query *query);
void result_provenance_free(struct provenance *provenance);
