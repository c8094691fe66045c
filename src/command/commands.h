/* The table of commands, from which the program's help and the library's functions are made. */
#pragma once

#include "src/command/options.h"

enum needs { NEEDS_NOTHING, NEEDS_SURVEY, NEEDS_BACKEND };

/* Commands of one kind are run and printed alike. The first four are those of the library too. */
enum command_kind {
    COMMAND_JOB,
    COMMAND_HISTOGRAM,
    COMMAND_COMPARE,
    COMMAND_LS,
    COMMAND_SAMPLE,
    COMMAND_DEVICES,
    COMMAND_BENCH,
    COMMAND_SCALE,
    COMMAND_REPORT,
    COMMAND_KINDS,
};

struct command {
    const char *name, *operands, *summary;
    const char *sentence, *example; /* for its own help */
    int least_operands, most_operands;
    option_set options; /* beyond those that every command takes */
    enum needs needs;
    enum command_kind kind;
    struct operation operation; /* of a command that is a job */
};

/* Ends with an entry that has no name. */
extern const struct command commands[];

/* Null if there is none. */
const struct command *command_called(const char *name);

/* What runs when no command is named. */
extern const struct command sample_command;

/* These only say which words the library takes for a context and for a reader. */
extern const struct command context_command, reader_command;

static inline bool command_is_in_library(const struct command *command)
{
    return command->kind <= COMMAND_LS;
}

/* The library's jobs get their hardware from a context, and show nothing. */
#define PROGRAM_OPTIONS (EVERY_COMMANDS_OPTIONS | OPTION(PLOT))
