/* A job: one query, run by a team from opening the files to the combined result. */
#ifndef CUDIST_JOB_H
#define CUDIST_JOB_H

#include "src/engine/session.h"
#include "src/engine/worker.h"
#include "src/reduce/combine.h"

/* Summed over the ranks. */
struct work_counts {
    uint64_t host_chunks, device_chunks; /* by where they were decoded */
    uint64_t device_bytes;               /* of the inputs, that devices computed on */
    uint64_t disk_bytes;
    uint64_t recounted; /* cells */
};

/* Complete on rank 0 only. */
struct outcome {
    struct totals totals[MAX_TOTALS];
    uint64_t *histogram; /* NaNs, values below the edges, those in each bin, and those above */
    uint64_t passes;     /* over the inputs, on the rank that took most */
    struct printed_cell *printed; /* a result along axes that has no file to go to */
    uint64_t digest;              /* the same for any order of tiles */
    struct work_counts counts;
    uint64_t device_memory; /* the most that a rank took */
    double work_seconds, sync_seconds;
    struct range busy_seconds, bytes_read, device_decode_seconds,
        phase[PHASE_COUNT]; /* over the ranks */
};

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
