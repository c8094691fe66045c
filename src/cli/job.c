/* The commands that are jobs: the arithmetic, the reductions and gen. */
#include "src/job/job.h"
#include "src/cli/command.h"
#include "src/record/job.h"

bool run_request(struct invocation *invocation, const struct request *request, struct error *error)
{
    struct job job;
    const bool ok = record_job(invocation->record, &job, request, &invocation->context, error);
    invocation->temp_file[TEMP_FILE_OUTPUT] = job.resources.output.temp_file;
    invocation->status = job.compared.differs ? STATUS_DIFFERENT : STATUS_DONE;
    if (output_is_printed(&job.resources.output)) {
        invocation->printed = job.resources.output.csv;
        job.resources.output.csv = (struct csv){0};
    }
    job_close(&job);
    return ok;
}

bool run_job(struct invocation *invocation, struct error *error)
{
    return run_request(invocation, &invocation->options->request, error);
}

bool run_histogram(struct invocation *invocation, struct error *error)
{
    return prepare_plot(invocation, error) && run_job(invocation, error) &&
           team_agree(invocation->team, draw_plot(invocation, plot_histogram, error), error);
}
