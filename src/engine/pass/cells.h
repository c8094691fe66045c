/* The pass of a query whose cells have accumulators. */
#ifndef CUDIST_ENGINE_PASS_CELLS_H
#define CUDIST_ENGINE_PASS_CELLS_H

#include "src/engine/pipeline.h"

/* Collective. If it returns true, the pipeline is still to be settled. */
bool pass_cells(struct pipeline *pipeline, struct error *error);

#endif
