#include "src/cli/invocation.h"

#include "src/cli/progress.h"
#include "src/cli/table.h"
#include "src/command/commands.h"
#include "src/core/timing.h"
#include "src/record/record.h"
#include "src/write/csv.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const struct {
    bool (*run)(struct invocation *invocation, struct error *error);
    void (*print)(const json *record, const struct options *options);
} actions[COMMAND_KINDS] = {
    [COMMAND_JOB] = {run_job, print_job},
    [COMMAND_HISTOGRAM] = {run_histogram, print_histogram},
    [COMMAND_COMPARE] = {run_job, print_compare},
    [COMMAND_LS] = {run_ls, print_ls},
    [COMMAND_SAMPLE] = {run_sample, print_sample},
    [COMMAND_DEVICES] = {run_devices, print_devices},
    [COMMAND_BENCH] = {run_bench, print_bench},
    [COMMAND_SCALE] = {run_scale, print_points},
    [COMMAND_REPORT] = {run_report, print_points},
};

/* Ranks that share a GPU while another idles have been launched wrongly. */
static void note_idle_gpus(const struct context *context, json *record)
{
    for (int rank = 0; rank < context->team->ranks; rank++) {
        const struct binding *binding = &context->all[rank];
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

static bool open_context(struct invocation *invocation, struct error *error)
{
    const struct options *options = invocation->options;
    enum needs needs = options->command->needs;
    if (needs == NEEDS_NOTHING)
        return true;
    if (!context_survey(&invocation->context, invocation->team, &options->settings, error) ||
        (needs == NEEDS_BACKEND && !context_start(&invocation->context, error)))
        return false;
    if (!(options->given & OPTION(QUIET)))
        invocation->context.show_progress = progress_show;
    if (invocation->team->rank == 0) {
        record_context(invocation->record, &invocation->context);
        note_idle_gpus(&invocation->context, invocation->record);
    }
    return true;
}

bool invocation_run(struct invocation *invocation, const struct options *options,
                    const struct team *team, double started, struct error *error)
{
    *invocation = (struct invocation){
        .options = options, .team = team, .record = record_begin(options->command->name)};
    if (!options_agree(options, team, error) || !open_context(invocation, error))
        return false;
    double ready = timing_now();
    if (!actions[options->command->kind].run(invocation, error))
        return false;
    json *seconds = json_at(invocation->record, "seconds");
    if (!seconds)
        seconds = json_put(invocation->record, "seconds", json_map());
    json_put(seconds, "startup", json_measured(ready - started));
    json_put(seconds, "total", json_measured(timing_now() - started));
    return true;
}

/* Open MPI 5's launcher takes an unfinished line of standard output for the start of the next line
 * of standard error. So warnings come first, and it gets a moment to read them. */
static void print_remarks(const json *warnings, const json *notes)
{
    int unread = 0;
    for (size_t i = 0; i < json_length(notes); i++)
        say("note: %s", json_show(json_item(notes, i)));
    for (size_t i = 0; i < json_length(warnings); i++)
        say("warning: %s", json_show(json_item(warnings, i)));
    for (int tries = 0; tries < 200 && json_length(warnings) + json_length(notes) > 0 &&
                        ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0;
         tries++)
        usleep(1000);
}

static bool print(struct invocation *invocation, struct error *error)
{
    const struct options *options = invocation->options;
    print_remarks(json_at(invocation->record, "warnings"),
                  invocation->printed.columns > 0 ? json_at(invocation->record, "notes") : NULL);
    if (options->given & OPTION(JSON))
        puts(json_show(invocation->record));
    else if (invocation->printed.columns > 0)
        csv_print(&invocation->printed, stdout);
    else
        actions[options->command->kind].print(invocation->record, options);
    return print_flush(error);
}

static bool deliver(struct invocation *invocation, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < TEMP_FILE_COUNT; i++)
        ok = temp_file_may_publish(&invocation->temp_file[i], error);
    ok = ok && print(invocation, error);
    for (int i = 0; ok && i < TEMP_FILE_COUNT; i++)
        ok = temp_file_publish(&invocation->temp_file[i], error);
    return ok;
}

bool invocation_deliver(struct invocation *invocation, struct error *error)
{
    return team_agree(invocation->team, invocation->team->rank != 0 || deliver(invocation, error),
                      error);
}

void invocation_close(struct invocation *invocation)
{
    for (int i = 0; i < TEMP_FILE_COUNT; i++)
        temp_file_discard(&invocation->temp_file[i]);
    csv_free(&invocation->printed);
    context_close(&invocation->context);
    json_object_put(invocation->record);
}

bool prepare_plot(struct invocation *invocation, struct error *error)
{
    const struct options *options = invocation->options;
    bool ok = invocation->team->rank != 0 || !options->plot ||
              plot_prepare(options->plot, options->given & OPTION(FORCE),
                           &invocation->temp_file[TEMP_FILE_PLOT], error);
    return team_agree(invocation->team, ok, error);
}

bool draw_plot(struct invocation *invocation, plot_figure *figure, struct error *error)
{
    const char *path = invocation->options->plot;
    return invocation->team->rank != 0 || !path ||
           plot_draw(figure, invocation->record, path, &invocation->temp_file[TEMP_FILE_PLOT],
                     error);
}
