/* Running a parsed command line. */
#ifndef CUDIST_CALL_H
#define CUDIST_CALL_H

#include "src/cli/command.h"

/* Collective. `started` is when the process began. Close the call after a failure too. */
bool call_run(struct call *call, const struct options *options, const struct team *team,
              double started, struct error *error);

/* Collective. Prints the result on rank 0 and then gives the output its name, so that a job whose
 * result was lost leaves no output either. */
bool call_deliver(struct call *call, struct error *error);

void call_close(struct call *call);

#endif
