#include "src/cli/call.h"

#include "src/cli/progress.h"
#include "src/cli/table.h"
#include "src/engine/record.h"

#include <stdio.h>

/* Ranks that share a GPU while another idles have been launched wrongly. */
static void note_idle_gpus(const struct session *session, json *record)
{
    for (int rank = 0; rank < session->team->ranks; rank++) {
        const struct binding *binding = &session->all[rank];
        if (binding->sharers > 1 && binding->idle_gpus > 0) {
            record_warn(record,
                        "%d ranks share a GPU on %s while %d there %s idle; check --device and "
                        "CUDA_VISIBLE_DEVICES, or use --gpus-per-node",
                        binding->sharers, binding->host, binding->idle_gpus,
                        binding->idle_gpus == 1 ? "is" : "are");
            return;
        }
    }
}

static bool open_session(struct call *call, struct error *error)
{
    const struct options *options = call->options;
    enum needs needs = options->command->needs;
    if (needs == NEEDS_NOTHING)
        return true;
    if (!session_survey(&call->session, call->team, &options->settings, error) ||
        (needs == NEEDS_BACKEND && !session_start(&call->session, error)))
        return false;
    if (!(options->given & OPTION(QUIET)))
        call->session.show_progress = progress_show;
    if (call->team->rank == 0) {
        record_session(call->record, &call->session);
        note_idle_gpus(&call->session, call->record);
    }
    return true;
}

/* Ranks with different command lines would wait for each other in different collectives. Only the
 * choice of hardware may differ. */
static bool ranks_agree_on_command(const struct call *call, struct error *error)
{
    const uint32_t *fingerprint = &call->options->fingerprint;
    int rank = team_first_different(call->team, fingerprint, sizeof *fingerprint);
    return rank == 0 || FAIL_USAGE(error, "rank 0 and rank %d were given different commands", rank);
}

bool call_run(struct call *call, const struct options *options, const struct team *team,
              double started, struct error *error)
{
    *call = (struct call){
        .options = options, .team = team, .record = record_begin(options->command->name)};
    if (!ranks_agree_on_command(call, error) || !open_session(call, error))
        return false;
    double ready = timing_now();
    if (!options->command->run(call, error))
        return false;
    json *seconds = json_at(call->record, "seconds");
    if (!seconds)
        seconds = json_put(call->record, "seconds", json_map());
    json_put(seconds, "startup", json_measured(ready - started));
    json_put(seconds, "total", json_measured(timing_now() - started));
    return true;
}

static bool print(struct call *call, struct error *error)
{
    const struct options *options = call->options;
    json *warnings = json_at(call->record, "warnings");
    if (options->given & OPTION(JSON))
        puts(json_show(call->record));
    else
        options->command->print(call->record, options);
    if (!print_flush(error))
        return false;
    for (size_t i = 0; i < json_length(warnings) && !(options->given & OPTION(QUIET)); i++)
        say("warning: %s", json_show(json_item(warnings, i)));
    return true;
}

static bool deliver(struct call *call, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < DRAFT_COUNT; i++)
        ok = draft_may_publish(&call->draft[i], error);
    ok = ok && print(call, error);
    for (int i = 0; ok && i < DRAFT_COUNT; i++)
        ok = draft_publish(&call->draft[i], error);
    return ok;
}

bool call_deliver(struct call *call, struct error *error)
{
    return team_agree(call->team, call->team->rank != 0 || deliver(call, error), error);
}

void call_close(struct call *call)
{
    for (int i = 0; i < DRAFT_COUNT; i++)
        draft_discard(&call->draft[i]);
    session_close(&call->session);
    json_object_put(call->record);
}
