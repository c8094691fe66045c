/* The inputs of a reduction's task. Each is an array as it is stored, or is computed by the
 * program. */
#pragma once

#include "src/query/lowering/values.h"

/* The labels are written as a calculation's elements are. Floats stay floats, to be checked. */
void lower_label_search(struct lowering *lowering);

/* It may change the terms, to say how the inputs were taken. */
bool lower_task_inputs(struct lowering *lowering, struct reduction_terms *terms,
                       struct error *error);
