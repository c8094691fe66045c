/* Running a stage whose result is for later stages, and not for the user. */
#pragma once

#include "src/job/job.h"
#include "src/job/scratch.h"
#include "src/job/window_feed.h"
#include "src/query/stage_result.h"

struct inner_stage {
    struct job *job;
    struct request request;
    struct stage stage; /* stays open for a feed */
    struct scratch scratch;
    int results;
    struct stage_result result[MAX_FIGURES];
    enum figure figure[MAX_FIGURES];

    /* A feed has a file that describes it and lacks the values, and `scratch` only if it is
     * spilled. */
    struct feed *feed;
    struct scratch description;

    struct feed_budget taken; /* by the result, until the stage is closed */
};

/* Collective. The result stays in memory if it fits in `room`. Otherwise a window becomes a feed if
 * it can, within `for_feed`. Start from a zeroed stage, and close it after a failure too. */
bool inner_stage_run(struct inner_stage *inner, struct job *job, const struct request *request,
                     uint64_t room, struct feed_budget for_feed, struct error *error);

/* Collective, once all stages that take the result have run. A feed's work is counted in only now.
 */
void inner_stage_finish(struct inner_stage *inner);

/* The result for one of the figures that the request has asked for. */
struct stage_result *inner_stage_result(struct inner_stage *inner, enum figure figure);

void inner_stage_close(struct inner_stage *inner);
