/* A job: one query, run by a team from opening the files to the combined result. */
#ifndef CUDIST_JOB_H
#define CUDIST_JOB_H

#include "src/engine/session.h"
#include "src/engine/worker.h"
#include "src/reduce/combine.h"

/* Complete on rank 0 only. */
struct outcome {
    struct totals totals;
    struct printed_cell *printed; /* a result along axes that has no file to go to */
    uint64_t digest;              /* the same for any order of tiles */
    uint64_t chunks_read, disk_bytes;
    uint64_t recounted; /* cells */
    double work_seconds, sync_seconds;
    struct range busy_seconds, bytes_read, phase[PHASE_COUNT]; /* over the ranks */
};

struct job {
    const struct session *session;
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
