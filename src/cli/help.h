/* --help and --version. Neither starts MPI or a GPU. */
#pragma once

#include "src/cli/command.h"

/* For one command, or with the sample command for all. */
void help_print(const struct command *command);

void help_print_version(void);
