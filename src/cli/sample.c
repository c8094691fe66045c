/* `cudist` with no command: adds the two sample matrices. */
#include "src/cli/command.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* In the build tree, in a prefix that may have been moved, or where it was installed. */
static bool find_sample(char folder[PATH_MAX], struct error *error)
{
    char program[PATH_MAX] = "";
    const char *home = realpath("/proc/self/exe", program) ? dirname(program) : ".";
    char *places[] = {text_format("%s/input", home), text_format("%s/../share/cudist/input", home),
                      text_format("%s", PKGDATADIR "/input")};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *file = text_format("%s/a.h5", places[i]);
        found = found || (access(file, F_OK) == 0 && realpath(places[i], folder));
        free(file);
        free(places[i]);
    }
    return found || FAIL(error, "the sample is not in %s; see cudist --help for the commands",
                         PKGDATADIR "/input");
}

bool run_sample(struct invocation *invocation, struct error *error)
{
    char folder[PATH_MAX];
    if (!team_agree(invocation->team, find_sample(folder, error), error))
        return false;
    char *a = text_format("%s/a.h5", folder), *b = text_format("%s/b.h5", folder);
    struct request request = invocation->options->request;
    request.input.operand = (char *[]){a, b};
    request.input.operands = 2;
    bool ok = run_request(invocation, &request, error);
    free(a);
    free(b);
    return ok;
}

void print_sample(const json *record, const struct options *options)
{
    puts("Adding the two sample matrices, and summing the result exactly.\n");
    print_job(record, options);
    if (!(options->given & OPTION(QUIET)))
        puts("\nTry next, alone or under mpirun:\n"
             "  cudist gen x.h5 --shape 4096x4096    make an input\n"
             "  cudist stats x.h5                    or any FILE:DATASET of yours\n"
             "  cudist devices                       see which rank has which GPU\n"
             "  cudist --help");
}
