/* The range of a histogram that was given none, which takes a job of its own to find. */
#ifndef CUDIST_HISTOGRAM_RANGE_H
#define CUDIST_HISTOGRAM_RANGE_H

#include "src/engine/job.h"

/* Collective. Gives the job's request its edges, unless it has them or is for no histogram. */
bool histogram_find_edges(struct job *job, struct error *error);

#endif
