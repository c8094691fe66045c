/* Finished cells go to the stage's sink as elements of the result. */
#pragma once

#include "src/engine/worker.h"

/* Stores `part` of the finished cells of `box`, which start at `first`. Both boxes are within
 * query_cells, and have length 1 on the reduced axes. Where a chunk of the output has several
 * groups, the boxes are those of its first group, and the same cells of its other groups are stored
 * too. */
bool store_cells(struct worker *worker, const struct finished *finished, size_t first,
                 const struct box *box, const struct box *part, struct error *error);

/* Stores all the counters of a histogram, as elements that are zero-extended. */
bool store_histogram(struct worker *worker, const uint64_t *words, struct error *error);
