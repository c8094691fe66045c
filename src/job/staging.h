/* A request whose expressions have reductions or windows. Each of those is an inner stage, which
 * runs before the stages that use its result. */
#pragma once

#include "src/job/job.h"

enum { MAX_STAGES = 32 };

struct staging {
    struct request request; /* for the last stage */

    struct job *job;
    const struct context *whole; /* the job's own */
    struct context context;      /* the same, less the memory that results may take */
    uint64_t room;               /* that is left of that */

    struct syntax_tree tree;
    struct syntax *value[2], *where, *weights,
        *labels;      /* the last three only if they have stages */
    int *first_alike; /* for each node, the first that has its value */
    struct finished_stage *finished;
    int stages;
    int windows_to_come; /* that may become feeds */
};

/* Collective. Runs the inner stages, if there are any, but feeds do their work only with the stages
 * that take them. End it after a failure too. */
bool staging_begin(struct staging *staging, struct job *job, const struct request *request,
                   struct error *error);
void staging_end(struct staging *staging);

/* Collective. Runs the last stage as job_run_stage would, and counts in what the feeds did for it.
 */
bool staging_run_last(struct staging *staging, const struct request *request, struct error *error);

/* Collective. Begins, runs the last stage and ends, with the search for any labels. */
bool staging_run(struct job *job, const struct request *request, struct error *error);
