#include "src/job/run.h"

#include "src/job/comparing.h"
#include "src/job/copy/copy.h"
#include "src/job/histogram.h"
#include "src/job/staging.h"
#include "src/job/variables.h"

#include <fenv.h>
#include <sys/resource.h>

/* What this process has had fetched from storage rather than from the page cache. */
static uint64_t disk_bytes_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_inblock * 512;
}

static bool name_output(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    const bool has_several =
        request->input.variables || __builtin_popcount(request->operation.figures) > 1;
    if (request->output.place == PLACE_MEMORY_FILE)
        return output_in_memory(&job->resources.output, request->output.descriptor,
                                has_several ? "/" : "/result", error);
    if (!request->output.path ||
        output_name(&job->resources.output, request->output.path, has_several ? "/" : "/result",
                    request->output.force, error))
        return true;
    /* A copy is whatever its input's name says, as one of MATLAB's is. */
    const char *ending = strrchr(request->output.path, '.');
    return request->operation.kind == OPERATION_COPY && !request->input.variables &&
           texts_equal(ending, strrchr(*request->input.operand, '.'));
}

static bool run_stages(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    if (request->operation.kind == OPERATION_COPY)
        return copy_run(job, error);
    if (request->operation.figures == FIGURE(COMPARISON))
        return comparing_run(job, error);
    if (request->operation.figures == FIGURE(HISTOGRAM))
        return histogram_run(job, error);
    return request->input.variables ? variables_run(job, error) : staging_run(job, request, error);
}

bool job_run(struct job *job, const struct request *request, const struct context *context,
             struct job_observer observer, struct error *error)
{
    const struct team *team = context->team;
    *job = (struct job){request, observer, .resources.context = context};
    fenv_t callers;
    if (!team_agree(team, name_output(job, error), error))
        return false;
    /* Exact results need IEEE's default rounding and subnormals, whatever the caller has set. */
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    team_barrier(team);
    const double start = timing_now();
    const uint64_t disk_bytes = disk_bytes_so_far();
    bool ok = run_stages(job, error);
    if (ok) {
        job->work_seconds = team_range(team, timing_now() - start - job->releasing_seconds).max;
        job->disk_bytes = disk_bytes_so_far() - disk_bytes;
        team_sum(team, &job->disk_bytes, 1);
    }
    const double synced = timing_now();
    ok = ok && team_agree(team, output_sync(&job->resources.output, error), error);
    job->sync_seconds = request->output.path ? timing_now() - synced : 0;
    if (!ok)
        temp_file_discard(&job->resources.output.temp_file);
    fesetenv(&callers);
    return ok;
}
