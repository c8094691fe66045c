/* Progress on standard error: a bar on a terminal, and elsewhere a line now and then. */
#pragma once

#include "src/engine/context.h"

void progress_show(const struct context *context, const struct progress *progress);
