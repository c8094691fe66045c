/* Running a stage whose result is for later stages, and not for the user. */
#pragma once

#include "src/job/job.h"
#include "src/job/scratch.h"
#include "src/query/stage_result.h"

struct inner_stage {
    struct scratch scratch;
    uint64_t bytes_in_memory;
    int results;
    struct stage_result result[MAX_FIGURES];
    enum figure figure[MAX_FIGURES];
};

/* Collective. The result stays in memory if it fits in `room`. Start from a zeroed stage, and close
 * it after a failure too. */
bool inner_stage_run(struct inner_stage *inner, struct job *job, const struct request *request,
                     uint64_t room, struct error *error);

/* The result for one of the figures that the request has asked for. */
struct stage_result *inner_stage_result(struct inner_stage *inner, enum figure figure);

void inner_stage_close(struct inner_stage *inner);
