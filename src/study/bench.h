/* `cudist bench`: each kernel beside its baseline, on arrays that are already in place. */
#pragma once

#include "src/core/json.h"
#include "src/engine/context.h"

/* Collective. `bytes` is the size of an array on each rank and `repeats` the timed runs; 0 gives
 * the default. Adds to `record` on every rank. Fails if a kernel's result is wrong. */
bool bench_run(const struct context *context, uint64_t bytes, int repeats, json *record,
               struct error *error);
