/* A job: one query, run by a team from opening the files to the combined result. */
#ifndef CUDIST_JOB_H
#define CUDIST_JOB_H

#include "src/engine/outcome.h"

struct job {
    const struct session *session;
    struct request request;
    double *edges; /* for that, if a histogram was given none */
    struct query query;
    struct plan plan;
    struct output output;
    struct outcome outcome;
};

/* Collective. An output is left synced under its temporary name, in `job->output.temp_file`, which
 * the caller publishes or discards. Close the job after a failure too. */
bool job_run(struct job *job, const struct request *request, const struct session *session,
             struct error *error);
void job_close(struct job *job);

/* Drops the inputs of a job that has run from this node's page cache. */
void job_evict_inputs(const struct job *job);

#endif
