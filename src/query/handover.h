/* What the query of an inner stage hands over to later ones, beside its file. */
#pragma once

#include "src/query/query.h"

/* Sets all but the result's files, dataset and reading. The result must then stay where it is. */
void handover_describe(const struct query *query, enum figure figure, struct stage_result *result);

/* Frees the whole result. */
void handover_free(struct stage_result *result);
