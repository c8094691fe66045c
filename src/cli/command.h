/* A command builds a JSON record, and the text that users read is printed from that record. */
#pragma once

#include "src/cli/options.h"
#include "src/core/json.h"
#include "src/engine/context.h"
#include "src/study/plot.h"
#include "src/write/csv.h"

enum { TEMP_FILE_OUTPUT, TEMP_FILE_PLOT, TEMP_FILE_COUNT };

struct invocation {
    const struct options *options;
    const struct team *team;
    struct context context; /* opened as far as the command's `needs` says */
    enum status status;     /* of a command that succeeds; the same on every rank */
    struct csv printed;     /* the table of -o -, which stands for the command's text */
    json *record;           /* complete on rank 0 only */
    struct temp_file
        temp_file[TEMP_FILE_COUNT]; /* the files that the command made, to be published last */
};

enum needs { NEEDS_NOTHING, NEEDS_SURVEY, NEEDS_BACKEND };

struct command {
    const char *name, *operands, *summary;
    const char *sentence, *example; /* for its own help */
    int least_operands, most_operands;
    option_set options; /* beyond those that every command takes */
    enum needs needs;
    struct operation operation; /* of a command that is a job */

    /* Collective, and fails on every rank or none. */
    bool (*run)(struct invocation *invocation, struct error *error);

    /* On rank 0. */
    void (*print)(const json *record, const struct options *options);
};

/* Ends with an entry that has no name. */
extern const struct command commands[];

/* Null if there is none. */
const struct command *command_called(const char *name);

/* What runs when no command is named. */
extern const struct command sample_command;

bool run_job(struct invocation *invocation, struct error *error);
void print_job(const json *record, const struct options *options);

/* Runs a job for the invocation, and takes over its temporary file. */
bool run_request(struct invocation *invocation, const struct request *request, struct error *error);

/* Collective. Checks the name that --plot gives, if any, and creates its temporary file. */
bool prepare_plot(struct invocation *invocation, struct error *error);

/* Rank 0 draws the record into that file. */
bool draw_plot(struct invocation *invocation, plot_figure *figure, struct error *error);

bool run_histogram(struct invocation *invocation, struct error *error);
void print_histogram(const json *record, const struct options *options);

void print_compare(const json *record, const struct options *options);

bool run_sample(struct invocation *invocation, struct error *error);
void print_sample(const json *record, const struct options *options);

bool run_ls(struct invocation *invocation, struct error *error);
void print_ls(const json *record, const struct options *options);

bool run_devices(struct invocation *invocation, struct error *error);
void print_devices(const json *record, const struct options *options);

bool run_bench(struct invocation *invocation, struct error *error);
void print_bench(const json *record, const struct options *options);

bool run_scale(struct invocation *invocation, struct error *error);
bool run_report(struct invocation *invocation, struct error *error);
void print_points(const json *record, const struct options *options);
