/* Reading a command line. */
#pragma once

#include "src/cli/options.h"
#include "src/core/error.h"

/* Reorders `argv`, which must outlive the options. With --help or --version, nothing else is
 * checked. Free the options after a failure too. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
