/* From a request to a task: opens the inputs, and works out types, shapes and markers. */
#ifndef CUDIST_DEFINE_H
#define CUDIST_DEFINE_H

#include "src/engine/job.h"

/* Not collective. Sets the job's inputs, region, task, axes and output format. */
bool job_define(struct job *job, struct error *error);

#endif
