/* A job does what one request asks, in stages that share its open files and its output. run.h
 * decides which stages those are. What it has found is complete on rank 0 only. */
#pragma once

#include "src/diff/findings.h"
#include "src/format/dependencies.h"
#include "src/job/outcome.h"
#include "src/job/stage.h"
#include "src/query/request.h"

/* Where the result of an inner stage is. */
enum keeping { KEPT_IN_MEMORY, KEPT_IN_FILE, KEPT_ON_DEVICE };

/* Who is told of the parts of a job's result, on rank 0 and in their order. A stage is closed
 * right afterwards, so that a job of thousands holds one at a time. Each function may be null. */
struct job_observer {
    void *own; /* the observer's */
    void (*stage_done)(void *own, const struct stage *stage);
    void (*inner_stage_done)(void *own, const struct stage *stage, enum keeping keeping);
    void (*found)(void *own,
                  const struct finding *finding); /* by a comparison, other than in a stage */
};

/* Of a comparison, over all that it has compared. */
struct comparison {
    bool differs;
    bool of_files; /* and not of two arrays */
    uint64_t count, different, nan_mismatches, missing_mismatches,
        both_missing; /* pairs of elements */
    uint64_t datasets, attributes;
};

struct job {
    const struct request *request;
    struct job_observer observer;
    struct stage_resources resources;

    struct text_list warnings;
    struct text_list notes; /* on how the request was understood */
    struct comparison compared;
    struct {
        uint64_t files, datasets, passed_over;
    } copied;
    struct measurements measured;
    uint64_t stages;
    uint64_t digest;
    uint64_t preparing_passes; /* before the next stage: of its inner ones, or for hist's range */
    double work_seconds, sync_seconds;
    double
        releasing_seconds; /* after the last stage had its result; they are no part of the work */

    /* For telling whether the page cache had the inputs. */
    uint64_t disk_bytes; /* that the ranks had fetched from storage */
    double stored_bytes; /* about what the regions take in their files */
    bool has_uncounted_reads;
    struct dependencies inputs;
};

/* Collective. Runs a stage whose result is part of the job's, and tells the observer. */
bool job_run_stage(struct job *job, const struct request *request, struct error *error);

/* The second half of that: counts the stage in if it has run, and closes it. Returns `has_run`. */
bool job_end_stage(struct job *job, struct stage *stage, bool has_run);

/* Counts in a stage whose result is for later ones, and tells the observer. */
void job_add_inner_stage(struct job *job, const struct stage *stage, enum keeping keeping);

void job_close(struct job *job);
