/* A job: one operation over its inputs, run by a team from opening the files to the combined
 * result. */
#ifndef CUDIST_JOB_H
#define CUDIST_JOB_H

#include "src/core/pattern.h"
#include "src/engine/plan.h"
#include "src/engine/session.h"
#include "src/storage/output.h"

/* A result along axes with more cells than this must go to a file. */
enum { MAX_PRINTED_CELLS = 10000 };

struct operation {
    int inputs; /* 0 to generate one */
    enum map_op map;
    enum reduction reduce;
    bool mean; /* divide the sum by the count */
};

struct request {
    struct operation operation;
    const char *operand[2];
    struct input_options reading;
    const char *axes;   /* as the user gave them, or null */
    const char *output; /* or null */
    bool force;
    bool typed, chunked; /* `type` and `chunk` are given */
    enum dtype type;
    struct box chunk;
    int gzip_level;
    const char *command, *command_line;

    /* For generated data. */
    struct box shape;
    enum pattern_kind pattern;
    uint64_t seed;

    /* For weak scaling: only part/parts of the region. Zero for all of it. */
    int part, parts;

    bool digest; /* also hash the elements that are written */
};

struct range {
    double min, mean, max;
};

/* Complete on rank 0 only. */
struct outcome {
    struct totals totals;
    void *cells;     /* a result along axes that has no file to go to */
    uint64_t digest; /* the same for any order of tiles */
    uint64_t chunks_read, disk_bytes;
    double work_seconds, sync_seconds;
    struct range busy_seconds, bytes_read, phase[PHASE_COUNT]; /* over the ranks */
};

struct job {
    const struct request *request;
    const struct session *session;
    struct input input[2];
    struct pattern pattern;
    struct box region;
    struct task task;
    bool along_axes;
    axis_mask reduced;
    struct output output; /* its format describes the result even if there is no file */
    struct plan plan;
    struct outcome outcome;
};

/* Collective. An output is left synced under its temporary name, in `job->output.temp_file`, which
 * the caller publishes or discards. Close the job after a failure too. */
bool job_run(struct job *job, const struct request *request, const struct session *session,
             struct error *error);
void job_close(struct job *job);

/* Drops the inputs of a job that has run from this node's page cache. */
void job_evict_inputs(const struct job *job);

/* The decoded size of what the job reads or generates, per element. */
uint64_t job_element_bytes(const struct job *job);

#endif
