/* Progress on standard error: a bar on a terminal, and elsewhere a line now and then. */
#ifndef CUDIST_PROGRESS_H
#define CUDIST_PROGRESS_H

#include "src/engine/context.h"

void progress_show(const struct context *context, const struct progress *progress);

#endif
