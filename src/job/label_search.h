/* The stage that finds which labels occur, before the one that reduces by them. It reads the labels
 * alone. */
#pragma once

#include "src/job/job.h"

enum { MAX_LABELS = 1 << 24 };

/* Collective. Gives them in rising order. The caller frees them, after a failure too. */
bool label_search_run(struct job *job, const struct request *request, int64_t **labels,
                      uint64_t *count, struct error *error);
