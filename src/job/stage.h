/* A stage is one query, run by a team from opening its inputs to the combined result. */
#pragma once

#include "src/engine/context.h"
#include "src/format/file.h"
#include "src/job/outcome.h"
#include "src/write/output.h"

/* What the stages of a job share. */
struct stage_resources {
    const struct context *context;
    struct open_files files;
    struct output output;     /* has no name if the job writes nothing */
    struct text_list results; /* as in `struct provenance` */
};

struct stage {
    struct query query;
    struct query_resources opened_with;
    struct plan plan;
    struct sink *sink; /* or null */
    struct outcome outcome;
};

/* Collective. The request must outlive the stage. Close the stage after a failure too. */
bool stage_run(struct stage *stage, const struct request *request,
               struct stage_resources *resources, struct error *error);

/* The two halves of that: the first opens the query, and so tells the shape of the result. */
bool stage_open(struct stage *stage, const struct request *request,
                struct stage_resources *resources, struct error *error);
bool stage_compute(struct stage *stage, struct stage_resources *resources, struct error *error);

/* For a stage that has a plan: makes its output and its sink, and computes nothing. */
bool stage_describe(struct stage *stage, struct stage_resources *resources, struct error *error);

/* Not collective. Fails if a file has changed since the stage opened it. */
bool stage_inputs_unchanged(const struct stage *stage, struct error *error);

void stage_close(struct stage *stage);
