/* How many of a sparse map's targets are taken together. */
#pragma once

#include "src/engine/plan/plan_request.h"

/* All of them, unless they are over `most`. A local map's are also cut down until they have about
 * `best_elements` sources, as far as that cuts few chunks. */
struct box targets_of_a_box(const struct plan_request *request, uint64_t best_elements,
                            uint64_t most);

/* Along the axis where that adds the fewest decodes, and of near equals the outermost. False if
 * they are one chunk of the output. */
bool targets_halve(const struct plan_request *request, struct box *targets);
