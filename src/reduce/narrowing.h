/* What a pass has told of the keys that a cell's quantiles lie between: one more digit of each, or
 * with the candidates collected, the rest. */
#pragma once

#include "src/reduce/counters.h"

struct narrowed {
    uint64_t counted;    /* by a first pass: the elements that are not missing */
    uint64_t candidates; /* the most keys that have one target's new prefix */
};

/* For `count` cells of one run, from `first` on. After the last pass they have their quantiles.
 * Threads may take separate ranges. */
bool narrow_cells(const struct counters *counters, size_t first, size_t count,
                  struct narrowed *narrowed, struct error *error);
