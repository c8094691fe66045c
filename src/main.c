#include "src/cli/help.h"
#include "src/cli/invocation.h"
#include "src/cli/table.h"
#include "src/cluster/launcher.h"
#include "src/command/parsing.h"
#include "src/core/cleanup.h"
#include "src/core/timing.h"
#include "src/format/file.h"

#include <fcntl.h>
#include <fenv.h>
#include <unistd.h>

/* A file opened later would otherwise take the place of a closed standard output, and receive the
 * result. Writing to these fails instead. */
static void fill_standard_descriptors(void)
{
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    close(descriptor);
}

static bool answer_at_once(const struct options *options, struct error *error)
{
    if (options->given & OPTION(HELP))
        help_print(options->command);
    else
        help_print_version();
    return print_flush(error);
}

/* Even a usage error goes through MPI, so that the job gives one message and one status. */
static enum status run(const struct options *options, bool parsed, double started,
                       struct error *error)
{
    struct team world;
    struct invocation invocation = {0};
    formats_enter();
    /* Once for the time that MPI takes to start, and again to replace the handlers that it sets. */
    cleanup_install(false);
    team_start(&world);
    cleanup_install(world.rank == 0);
    bool ok = team_agree(&world, parsed && launcher_check(world.ranks, error), error);
    if (ok) {
        ok = invocation_run(&invocation, options, &world, started, error) &&
             invocation_deliver(&invocation, error);
        invocation_close(&invocation);
    }
    if (!ok && world.rank == 0) {
        cleanup_silence();
        say("%s", error->text);
    }
    team_finish(&world);
    return ok ? invocation.status : error->status;
}

int main(int argc, char **argv)
{
    double started = timing_now();
    struct options options;
    struct error error;
    enum status status = STATUS_DONE;
    /* Linking with -ffast-math, ours or a library's, would flush subnormals to zero. */
    fesetenv(FE_DFL_ENV);
    fill_standard_descriptors();
    bool ok = options_parse(&options, argc, argv, &error);
    if (!(options.given & (OPTION(HELP) | OPTION(VERSION)))) {
        status = run(&options, ok, started, &error);
    } else if (launcher_rank() <= 0 && !answer_at_once(&options, &error)) {
        say("%s", error.text);
        status = error.status;
    }
    options_free(&options);
    return (int)status;
}
