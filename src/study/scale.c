#include "src/study/scale.h"

#include "src/record/record.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t rank_order(const struct binding *binding, bool spread)
{
    int64_t major = spread ? binding->local_rank : binding->node_index;
    return major << 32 | (spread ? binding->node_index : binding->local_rank);
}

/* Rank 0 is always first. */
static int place_in_line(const struct session *session, bool spread)
{
    int ahead = 0;
    for (int rank = 0; rank < session->team->ranks; rank++)
        ahead += rank_order(&session->all[rank], spread) < rank_order(&session->mine, spread);
    return ahead;
}

static bool note_run(const struct job *job, uint64_t digest, int number, struct curve *curve,
                     struct error *error)
{
    char text[32];
    json *record = record_begin(job->query.request->command);
    record_session(record, job->session);
    record_job(record, job);
    snprintf(text, sizeof text, "%016" PRIx64, digest);
    if (job->query.request->output)
        json_put(record, "digest", json_text(text));
    snprintf(text, sizeof text, "run %d", number);
    bool ok = curve_add(curve, record, text, error);
    json_object_put(record);
    return ok;
}

/* Run 0 warms up. It alone takes the digest of the output, which would slow a timed run. */
static bool repeat(const struct session *session, struct request request, const struct study *study,
                   struct curve *curve, struct temp_file *temp_file, struct error *error)
{
    uint64_t digest = 0;
    bool ok = true;
    request.part = session->team->ranks;
    request.parts = study->parts;
    for (int number = 0; ok && number <= study->repeats; number++) {
        struct job job;
        request.digest = number == 0;
        temp_file_discard(temp_file);
        ok = job_run(&job, &request, session, error);
        *temp_file = job.output.temp_file;
        digest ^= job.outcome.digest;
        if (ok && study->cold)
            job_evict_inputs(&job);
        if (ok && number > 0)
            ok = team_agree(
                session->team,
                session->team->rank != 0 || note_run(&job, digest, number, curve, error), error);
        job_close(&job);
    }
    return ok;
}

bool scale_measure(const struct session *session, const struct request *request,
                   const struct study *study, int ranks, struct curve *curve,
                   struct temp_file *temp_file, struct error *error)
{
    int place = place_in_line(session, study->spread);
    struct team team;
    bool ok = true;
    if (team_select(session->team, place < ranks, place, &team)) {
        struct session part = session_for(session, &team);
        ok = repeat(&part, *request, study, curve, temp_file, error);
        session_close(&part);
        team_release(&team);
    }
    team_rest(session->team);
    return team_agree(session->team, ok, error);
}
