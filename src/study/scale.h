/* One point of a scaling study: a job, warmed up and repeated on some of a context's ranks. */
#pragma once

#include "src/engine/context.h"
#include "src/query/request.h"
#include "src/study/curve.h"
#include "src/write/temp_file.h"

struct study {
    int repeats;
    bool spread; /* take a rank from each node in turn, rather than filling nodes one by one */
    bool cold;   /* drop the inputs from the page cache before each timed run */
    int parts;   /* for weak scaling, each rank adds 1/parts of the input; otherwise 0 */
};

/* Collective over the whole context; the ranks that sit out sleep. Adds the timed runs to rank 0's
 * curve. `temp_file` gets the last run's output, and loses the one that it had. */
bool scale_measure(const struct context *context, const struct request *request,
                   const struct study *study, int ranks, struct curve *curve,
                   struct temp_file *temp_file, struct error *error);
