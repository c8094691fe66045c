/* A scaling curve: the runs of one workload, gathered from JSON records and turned into one point
 * per rank count. docs/scaling.md defines the figures. */
#pragma once

#include "src/core/error.h"
#include "src/core/json.h"

/* Start from zeros, and free it after a failure too. */
struct curve {
    bool weak;
    struct run *run;
    size_t runs;
};

/* Takes the record of a job or of a study. `source_name` names it in messages. Fails if it is
 * damaged, or of another workload than the first. */
bool curve_add(struct curve *curve, json *record, const char *source_name, struct error *error);

/* Puts the workload, "points" and warnings into a record. Fails unless the runs that did the same
 * work gave the same bits. There must be a run. */
bool curve_finish(struct curve *curve, json *record, struct error *error);

void curve_free(struct curve *curve);
