/* The record of a comparison of two whole files. */
#ifndef CUDIST_RECORD_FINDINGS_H
#define CUDIST_RECORD_FINDINGS_H

#include "src/core/json.h"
#include "src/diff/findings.h"

/* `by_jobs` has, under the path of each pair of arrays that a job has compared, a map with its
 * `result` and any `positions`. */
void record_findings(json *record, const struct findings *findings, const json *by_jobs);

#endif
