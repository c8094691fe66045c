/* The passes of a query whose cells have counters: one for a histogram, and several for quantiles.
 */
#pragma once

#include "src/engine/pipeline.h"

/* Collective. If it returns true, the pipeline is still to be settled. */
bool pass_counters(struct pipeline *pipeline, struct error *error);
