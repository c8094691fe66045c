/* The second half of a stage along one axis. The first has written the values to a scratch file,
 * and this replaces them there with the window's results, on the cores. */
#pragma once

#include "src/engine/context.h"
#include "src/job/scratch.h"
#include "src/query/query.h"

/* Collective, for a file that has been shared. It is shared again afterwards. `offset` is where the
 * values start. */
bool window_pass_run(const struct query *query, const struct context *context,
                     struct scratch *scratch, uint64_t offset, struct error *error);
