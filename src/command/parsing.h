/* Reading a command line. */
#pragma once

#include "src/command/commands.h"
#include "src/command/options.h"
#include "src/core/error.h"

/* Reorders `argv`, which must outlive the options. With --help or --version, nothing else is
 * checked. Free the options after a failure too. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);

/* The same for words that name no command, unless `command` is null. */
bool options_parse_for(struct options *options, const struct command *command, int argc,
                       char **argv, struct error *error);
