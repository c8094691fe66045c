/* A job as another program would run it: without MPI, and with a rounding of its own. MPI is never
 * started here, so any call to it would abort. */
#include "src/core/memory.h"
#include "src/engine/context.h"
#include "src/format/file.h"
#include "src/job/job.h"
#include "src/job/run.h"
#include "src/query/request.h"
#include "src/reduce/reduction.h"
#include "tests/unit/tap.h"

#include <fenv.h>
#include <stdlib.h>
#include <unistd.h>

static void keep_sum(void *sum, const struct stage *stage)
{
    const struct reduction *reduction = &stage->query.reduction;
    *(uint64_t *)sum =
        reduction_value(reduction, 0, stage->outcome.totals, reduction->terms.most_steps).bits;
}

/* The bits of the job's sum, or 0 if it fails. */
static uint64_t run(const struct context *context, const struct request *request)
{
    struct job job;
    struct error error;
    uint64_t sum = 0;
    const bool ok = job_run(&job, request, context,
                            (struct job_observer){&sum, keep_sum, NULL, NULL}, &error) &&
                    temp_file_publish(&job.resources.output.temp_file, &error);
    job_close(&job);
    return ok ? sum : 0;
}

int main(void)
{
    const struct team team = team_alone();
    const struct settings settings = {BACKEND_CPU, NO_DEVICE, .threads = 2, .memory = 64 * MIB};
    char folder[] = "/tmp/cudist-alone-XXXXXX";
    struct context context;
    struct error error;
    struct map lists = {0};
    formats_enter();
    if (!mkdtemp(folder) || chdir(folder) < 0 ||
        !context_survey(&context, &team, &settings, &error) || !context_start(&context, &error))
        return 1;

    const struct request ones = {"gen",
                                 "gen",
                                 {OPERATION_GENERATE, 0, NULL, FIGURE(SUM)},
                                 .output = {"a.h5", .force = false},
                                 .generation = {{1, {0}, {1 << 20}}, PATTERN_CONSTANT, 0}};
    tap_check(run(&context, &ones) == bits_of_double(0x1p20),
              "a team of one writes a file without MPI");

    const struct request thirds = {
        "div",
        "div",
        {OPERATION_CALCULATE, 2, "/", FIGURE(SUM)},
        .input = {.operand = (char *[]){"a.h5", "3"}, .operands = 2, .lists = &lists}};
    fesetround(FE_UPWARD);
    tap_check(run(&context, &thirds) == bits_of_double(0x1.5555555555555p18),
              "workers round to nearest, although the caller rounds up");
    tap_check(fegetround() == FE_UPWARD, "the caller keeps its rounding");

    context_close(&context);
    return unlink("a.h5") < 0 || rmdir(folder) < 0 ? 1 : tap_finish();
}
