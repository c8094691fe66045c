/* Reading some of a query's elements into a caller's array. The query is an element-wise one that
 * writes, and its pipeline has no sink. */
#pragma once

#include "src/engine/pipeline.h"

/* Positions along one axis of the region: a list in any order and with any repeats, or if that is
 * null, those from `first` on. */
struct positions {
    uint64_t count, first;
    const uint64_t *list;
};

/* Fills a row-major array with the elements at all combinations of the positions, which must be in
 * the region. It is on the device if the query's results stay there. A chunk is decoded once
 * however many of them it has, unless a list is so long that it is taken in parts. For a team of
 * one, and it leaves the pipeline fit for the next call.
 */
bool pass_extract(struct pipeline *pipeline, const struct positions *along, void *data,
                  struct error *error);
