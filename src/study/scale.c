#include "src/study/scale.h"

#include "src/job/job.h"
#include "src/record/job.h"
#include "src/record/record.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t rank_order(const struct binding *binding, bool spread)
{
    int64_t major = spread ? binding->local_rank : binding->node_index;
    return major << 32 | (spread ? binding->node_index : binding->local_rank);
}

/* Rank 0 is always first. */
static int place_in_line(const struct context *context, bool spread)
{
    int ahead = 0;
    for (int rank = 0; rank < context->team->ranks; rank++)
        ahead += rank_order(&context->all[rank], spread) < rank_order(&context->mine, spread);
    return ahead;
}

static bool note_run(json *record, const struct job *job, uint64_t digest, int number,
                     struct curve *curve, struct error *error)
{
    char text[32];
    record_context(record, job->resources.context);
    snprintf(text, sizeof text, "%016" PRIx64, digest);
    if (job->request->output.path)
        json_put(record, "digest", json_text(text));
    snprintf(text, sizeof text, "run %d", number);
    return curve_add(curve, record, text, error);
}

/* Run 0 warms up. It alone takes the digest of the output, which would slow a timed run. */
static bool repeat(const struct context *context, struct request request, const struct study *study,
                   struct curve *curve, struct temp_file *temp_file, struct error *error)
{
    uint64_t digest = 0;
    bool ok = true;
    request.study.part = context->team->ranks;
    request.study.parts = study->parts;
    for (int number = 0; ok && number <= study->repeats; number++) {
        struct job job;
        request.study.digest = number == 0;
        temp_file_discard(temp_file);
        json *record = record_begin(request.command);
        ok = record_job(record, &job, &request, context, error);
        *temp_file = job.resources.output.temp_file;
        digest ^= job.digest;
        if (ok && study->cold)
            dependencies_evict(&job.inputs);
        if (ok && number > 0)
            ok = team_agree(context->team,
                            context->team->rank != 0 ||
                                note_run(record, &job, digest, number, curve, error),
                            error);
        job_close(&job);
        json_object_put(record);
    }
    return ok;
}

bool scale_measure(const struct context *context, const struct request *request,
                   const struct study *study, int ranks, struct curve *curve,
                   struct temp_file *temp_file, struct error *error)
{
    int place = place_in_line(context, study->spread);
    struct team team;
    bool ok = true;
    if (team_select(context->team, place < ranks, place, &team)) {
        struct context part = context_for(context, &team);
        ok = repeat(&part, *request, study, curve, temp_file, error);
        context_close(&part);
        team_release(&team);
    }
    team_rest(context->team);
    return team_agree(context->team, ok, error);
}
