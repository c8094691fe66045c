/* The part of a job's record that has the same bits however the job was run. */
#ifndef CUDIST_RESULT_H
#define CUDIST_RESULT_H

#include "src/core/json.h"
#include "src/engine/job.h"

/* Puts `result`, and where there are any, `positions` and `labels`. */
void record_result(json *record, const struct job *job);

/* The result for arrays that cannot be compared element by element. The caller owns it. */
json *result_of_unequal(const char *reason);

#endif
