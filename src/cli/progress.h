/* Progress on standard error: a bar on a terminal, and elsewhere a line now and then. */
#ifndef CUDIST_PROGRESS_H
#define CUDIST_PROGRESS_H

#include "src/engine/session.h"

void progress_show(const struct session *session, const struct progress *progress);

#endif
