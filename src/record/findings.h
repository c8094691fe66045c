/* What a comparison's record has beyond the results of its stages. */
#pragma once

#include "src/core/json.h"
#include "src/diff/findings.h"
#include "src/job/job.h"

/* Adds to `datasets` or `metadata`; or for two arrays, whose finding has no path, puts the
 * `result`. */
void record_finding(json *record, const struct finding *finding);

/* The `result` of two whole files. */
void record_comparison(json *record, const struct comparison *compared);

/* A new entry of `datasets`. */
json *record_add_dataset(json *record, const char *path);
