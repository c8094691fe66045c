#include "src/cli/command.h"

#define READING                                                                                    \
    (HARDWARE_OPTIONS | OPTION(SLICE) | OPTION(RAW) | OPTION(SKIP_NAN) | OPTION(NO_FAST_PATH))
#define WRITING (OPTION(FORCE) | OPTION(CHUNKS) | OPTION(COMPRESS))
#define MAPPING (READING | WRITING | OPTION(OUTPUT) | OPTION(DTYPE))
#define REDUCING                                                                                   \
    (READING | WRITING | OPTION(OUTPUT) | OPTION(AXIS) | OPTION(KEEP_DIMS) | OPTION(MIN_COUNT))
#define SPREADING (REDUCING | OPTION(DDOF))
#define GENERATING                                                                                 \
    (HARDWARE_OPTIONS | WRITING | OPTION(SHAPE) | OPTION(DTYPE) | OPTION(PATTERN) | OPTION(SEED))
#define REPORTING (HARDWARE_OPTIONS | OPTION(WEAK) | OPTION(PLOT) | OPTION(FORCE) | OPTION(FORMAT))
#define STUDYING                                                                                   \
    (REPORTING | OPTION(RANKS) | OPTION(PARTS) | OPTION(SPREAD) | OPTION(COLD) | OPTION(REPEAT))

/* The operands of a job are its inputs, or the one file that it generates. */
#define JOB(inputs, options, ...)                                                                  \
    (inputs) ? (inputs) : 1, (inputs) ? (inputs) : 1, options, NEEDS_BACKEND,                      \
        {inputs, __VA_ARGS__}, run_job, print_job

const struct command commands[] = {
    {"add", "A B", "A + B, element by element, and its count and sum",
     JOB(2, MAPPING, MAP_ADD, FIGURE(SUM))},
    {"sub", "A B", "A - B, element by element, and its count and sum",
     JOB(2, MAPPING, MAP_SUB, FIGURE(SUM))},
    {"mul", "A B", "A * B, element by element, and its count and sum",
     JOB(2, MAPPING, MAP_MUL, FIGURE(SUM))},
    {"div", "A B", "A / B, element by element, and its count and sum",
     JOB(2, MAPPING, MAP_DIV, FIGURE(SUM))},
    {"sum", "A", "the sum, of everything or along axes", JOB(1, REDUCING, MAP_NONE, FIGURE(SUM))},
    {"mean", "A", "the mean, of everything or along axes",
     JOB(1, REDUCING, MAP_NONE, FIGURE(MEAN))},
    {"min", "A", "the minimum, of everything or along axes",
     JOB(1, REDUCING, MAP_NONE, FIGURE(MIN))},
    {"max", "A", "the maximum, of everything or along axes",
     JOB(1, REDUCING, MAP_NONE, FIGURE(MAX))},
    {"var", "A", "the variance, of everything or along axes",
     JOB(1, SPREADING, MAP_NONE, FIGURE(VAR))},
    {"std", "A", "the standard deviation, of everything or along axes",
     JOB(1, SPREADING, MAP_NONE, FIGURE(STD))},
    {"count", "A", "the number of values that are not missing",
     JOB(1, REDUCING, MAP_NONE, FIGURE(COUNT))},
    {"stats", "A", "counts, extremes, sum, mean, variance, std and norm",
     JOB(1, SPREADING, MAP_NONE, STATS_FIGURES)},
    {"dot", "A B", "the sum of the products, of everything or along axes",
     JOB(2, REDUCING, MAP_NONE, FIGURE(DOT))},
    {"gen", "OUT", "write an array of test data, of the given --shape",
     JOB(0, GENERATING, MAP_NONE, FIGURE(SUM))},
    {"ls", "FILE", "list a file's datasets", 1, 1, HARDWARE_OPTIONS, NEEDS_NOTHING, .run = run_ls,
     .print = print_ls},
    {"devices", "", "show each rank's cores and GPU", 0, 0, HARDWARE_OPTIONS, NEEDS_SURVEY,
     .run = run_devices, .print = print_devices},
    {"bench", "", "time the kernels and transfers beside their baselines", 0, 0,
     HARDWARE_OPTIONS | OPTION(SIZE) | OPTION(REPEAT), NEEDS_BACKEND, .run = run_bench,
     .print = print_bench},
    {"scale", "-- COMMAND...", "time a command on 1, 2, 4, ... of the job's ranks", 1, INT_MAX,
     STUDYING, NEEDS_BACKEND, .run = run_scale, .print = print_points},
    {"report", "FILE...", "merge --json records into one scaling curve", 1, INT_MAX, REPORTING,
     NEEDS_NOTHING, .run = run_report, .print = print_points},
    {0},
};

const struct command sample_command = {
    .name = "add",
    .operands = "",
    .options = MAPPING,
    .needs = NEEDS_BACKEND,
    .operation = {2, MAP_ADD, FIGURE(SUM)},
    .run = run_sample,
    .print = print_sample,
};
