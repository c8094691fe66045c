/* The axes of a query's result, with the coordinates that reducing gives them. */
#ifndef CUDIST_RESULT_AXES_H
#define CUDIST_RESULT_AXES_H

#include "src/query/query.h"

/* The result's axes that are to be unlimited. */
axis_mask result_unlimited_axes(const struct query *query);

/* The caller frees it with result_origin_free. */
struct origin result_origin(const struct query *query);
void result_origin_free(struct origin *origin);

#endif
