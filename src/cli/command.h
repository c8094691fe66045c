/* A command builds a JSON record, and the text that users read is printed from that record. */
#pragma once

#include "src/command/options.h"
#include "src/core/json.h"
#include "src/engine/context.h"
#include "src/study/plot.h"
#include "src/write/csv_columns.h"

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

/* Each `run_` is collective, and fails on every rank or none. Each `print_` is for rank 0. */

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
