#include "src/cli/command.h"

#define READING                                                                                    \
    (HARDWARE_OPTIONS | OPTION(SLICE) | OPTION(RAW) | OPTION(SKIP_NAN) | OPTION(NO_FAST_PATH))
#define WRITING (OPTION(FORCE) | OPTION(CHUNKS) | OPTION(COMPRESS))
#define MAPPING (READING | WRITING | OPTION(OUTPUT) | OPTION(DTYPE))
#define REDUCING (READING | WRITING | OPTION(OUTPUT) | OPTION(AXIS))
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
     JOB(2, MAPPING, MAP_ADD, REDUCE_SUM, false)},
    {"sub", "A B", "A - B, likewise", JOB(2, MAPPING, MAP_SUB, REDUCE_SUM, false)},
    {"mul", "A B", "A * B, likewise", JOB(2, MAPPING, MAP_MUL, REDUCE_SUM, false)},
    {"div", "A B", "A / B, likewise", JOB(2, MAPPING, MAP_DIV, REDUCE_SUM, false)},
    {"sum", "A", "the sum, of everything or along axes",
     JOB(1, REDUCING, MAP_NONE, REDUCE_SUM, false)},
    {"mean", "A", "the mean, likewise", JOB(1, REDUCING, MAP_NONE, REDUCE_SUM, true)},
    {"min", "A", "the minimum, likewise", JOB(1, REDUCING, MAP_NONE, REDUCE_MIN, false)},
    {"max", "A", "the maximum, likewise", JOB(1, REDUCING, MAP_NONE, REDUCE_MAX, false)},
    {"stats", "A", "counts, extremes, sum, mean, variance, std and norm",
     JOB(1, READING, MAP_NONE, REDUCE_STATS, false)},
    {"dot", "A B", "the sum of the products", JOB(2, READING, MAP_NONE, REDUCE_DOT, false)},
    {"gen", "OUT", "write an array of test data, of the given --shape",
     JOB(0, GENERATING, MAP_NONE, REDUCE_SUM, false)},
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
    .operation = {2, MAP_ADD, REDUCE_SUM, false},
    .run = run_sample,
    .print = print_sample,
};
