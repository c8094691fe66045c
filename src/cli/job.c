/* The commands that are jobs: the arithmetic, the reductions and gen. */
#include "src/cli/command.h"
#include "src/query/variables.h"
#include "src/record/record.h"
#include "src/study/plot.h"

bool run_request(struct invocation *invocation, const struct request *request, struct error *error)
{
    struct job job;
    bool ok = job_run(&job, request, &invocation->session, error);
    if (ok && invocation->team->rank == 0)
        (request->variable ? record_variable : record_job)(invocation->record, &job);
    invocation->temp_file[TEMP_FILE_OUTPUT] = job.output.temp_file;
    job_close(&job);
    return ok;
}

/* Each job adds its variable to the file that the one before has left. */
static bool run_for_variables(struct invocation *invocation, struct error *error)
{
    struct request request = invocation->options->request;
    struct text_list paths = {0}, names = {0};
    bool ok =
        variables_list(&request, invocation->team, invocation->options->variables, &paths, error);
    for (size_t i = 0; i < paths.count; i++)
        text_list_add(&names, "%s", basename(paths.text[i]));
    request.variable_names = &names;
    request.is_one_of_many = paths.count > 1;
    for (size_t i = 0; ok && i < paths.count; i++) {
        request.variable = paths.text[i];
        request.earlier_output =
            i > 0 && request.output ? &invocation->temp_file[TEMP_FILE_OUTPUT] : NULL;
        ok = run_request(invocation, &request, error);
    }
    text_list_free(&names);
    text_list_free(&paths);
    return ok;
}

bool run_job(struct invocation *invocation, struct error *error)
{
    if (invocation->options->variables)
        return run_for_variables(invocation, error);
    return run_request(invocation, &invocation->options->request, error);
}

bool run_histogram(struct invocation *invocation, struct error *error)
{
    return prepare_plot(invocation, error) && run_job(invocation, error) &&
           team_agree(invocation->team, draw_plot(invocation, plot_histogram, error), error);
}
