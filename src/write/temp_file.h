/* A file that is written under a temporary name and takes its real name only when it is whole. */
#pragma once

#include "src/core/error.h"

#include <limits.h>

/* Plain data, so that it can be broadcast. Zeroed, it stands for no file. */
struct temp_file {
    char target[PATH_MAX], temporary[PATH_MAX];
    bool replace;
};

/* Creates the empty temporary file, and has it removed if a signal ends the process. Fails if the
 * target exists and may not be replaced. A symbolic link is written through. */
bool temp_file_create(struct temp_file *temp_file, const char *target, bool replace,
                      struct error *error);

/* Fails if the target has come to exist since, and may not be replaced. */
bool temp_file_may_publish(const struct temp_file *temp_file, struct error *error);

/* Renames the file, whose contents the writers have synced. Does nothing if there is none.
 */
bool temp_file_publish(struct temp_file *temp_file, struct error *error);

/* Removes the temporary file, if it is still there. */
void temp_file_discard(struct temp_file *temp_file);
