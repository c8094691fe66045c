#include "src/engine/passes.h"

static bool step(struct lane *lane, uint64_t index, void *context, struct error *error)
{
    const struct job *job = context;
    struct box box = plan_tile(&job->plan, index, 0);
    int result = job->task.map == MAP_NONE ? TILE_FIRST : TILE_MAPPED;
    return lane_compute(lane, &box, NULL, error) &&
           (!job->request->output || lane_store(lane, &box, lane->buffer[result].data, error));
}

bool pass_whole(struct pipeline *pipeline, struct error *error)
{
    struct job *job = pipeline->shared.job;
    uint64_t first, count = team_share(job->session->team, job->plan.kept.count, &first);
    pipeline_run(pipeline, first, count, step, job);
    return pipeline_settle(pipeline, error);
}
