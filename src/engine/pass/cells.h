/* The pass of a query whose cells have accumulators. */
#pragma once

#include "src/engine/pipeline.h"

/* Collective. If it returns true, the pipeline is still to be settled. */
bool pass_cells(struct pipeline *pipeline, struct error *error);
