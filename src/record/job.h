/* Running a job into a record: what it read and wrote, its result and its times. */
#pragma once

#include "src/core/json.h"
#include "src/engine/context.h"
#include "src/job/job.h"

/* Collective; the record is complete on rank 0. The job is left as by job_run. */
bool record_job(json *record, struct job *job, const struct request *request,
                const struct context *context, struct error *error);
