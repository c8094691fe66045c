/* Running a parsed command line. */
#pragma once

#include "src/cli/command.h"

/* Collective. `started` is when the process began. Close the invocation after a failure too. */
bool invocation_run(struct invocation *invocation, const struct options *options,
                    const struct team *team, double started, struct error *error);

/* Collective. Prints the result on rank 0 and then gives the output its name, so that a job whose
 * result was lost leaves no output either. */
bool invocation_deliver(struct invocation *invocation, struct error *error);

void invocation_close(struct invocation *invocation);
