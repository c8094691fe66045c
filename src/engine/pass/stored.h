/* A pass that copies an input's chunks as they are stored, where the output has the same ones. */
#pragma once

#include "src/core/error.h"
#include "src/engine/worker.h"

/* The action for a tile of whole chunks of the output. A chunk that cannot be copied is computed.
 */
bool pass_stored_tile(struct worker *worker, uint64_t index, void *context, struct error *error);
