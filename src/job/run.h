/* Running a request as a job. */
#pragma once

#include "src/engine/context.h"
#include "src/job/job.h"

/* Collective. An output is left synced under its temporary name, in
 * `job->resources.output.temp_file`, which the caller publishes or discards. Close the job after a
 * failure too. */
bool job_run(struct job *job, const struct request *request, const struct context *context,
             struct job_observer observer, struct error *error);
