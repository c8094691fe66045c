/* A file that is written under a temporary name and takes its real name only when it is whole. */
#ifndef CUDIST_DRAFT_H
#define CUDIST_DRAFT_H

#include "src/core/error.h"

#include <limits.h>

/* Plain data, so that it can be broadcast. A zeroed draft is no draft. */
struct draft {
    char target[PATH_MAX], temporary[PATH_MAX];
    bool replace;
};

/* Creates the empty temporary file, and has it removed if a signal ends the process. Fails if the
 * target exists and may not be replaced. A symbolic link is written through. */
bool draft_create(struct draft *draft, const char *target, bool replace, struct error *error);

/* Fails if the target has come to exist since, and may not be replaced. */
bool draft_may_publish(const struct draft *draft, struct error *error);

/* Renames the file, whose contents the writers have synced. Does nothing without a draft. */
bool draft_publish(struct draft *draft, struct error *error);

/* Removes the temporary file, if it is still there. */
void draft_discard(struct draft *draft);

#endif
