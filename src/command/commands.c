#include "src/command/commands.h"

#include <limits.h>
#include <sys/param.h>

#define READING                                                                                    \
    (HARDWARE_OPTIONS | OPTION(SLICE) | OPTION(SEL) | OPTION(WHERE) | OPTION(BY) | OPTION(JOIN) |  \
     OPTION(STACK) | OPTION(OVERLAP) | OPTION(MISSING) | OPTION(VALID_RANGE) | OPTION(RAW) |       \
     OPTION(SKIP_NAN) | OPTION(NO_FAST_PATH) | OPTION(SKIP_ABSENT) | OPTION(BY_POSITION) |         \
     OPTION(IGNORE_UNITS) | OPTION(DTYPE) | OPTION(NEAREST) | OPTION(SHIFT))
#define WRITING                                                                                    \
    (OPTION(FORCE) | OPTION(CHUNKS) | OPTION(COMPRESS) | OPTION(CHECKSUM) | OPTION(KEEP_BITS))
#define EACH_FILE (OPTION(EACH) | OPTION(RESUME))
#define COMPUTING                                                                                  \
    (READING | WRITING | EACH_FILE | OPTION(OUTPUT) | OPTION(OUT_DTYPE) | OPTION(UNITS) |          \
     OPTION(TO_UNITS))
#define REDUCING                                                                                   \
    (COMPUTING | OPTION(EXPRESSION) | OPTION(VARS) | OPTION(AXIS) | OPTION(KEEP_DIMS) |            \
     OPTION(MIN_COUNT))
#define MAPPING (OPTION(LABELS) | OPTION(COARSEN))
#define REGRIDDING                                                                                 \
    ((COMPUTING & ~OPTION(BY)) | OPTION(EXPRESSION) | OPTION(VARS) | OPTION(TO) | OPTION(MAP) |    \
     OPTION(METHOD) | OPTION(MIN_VALID))
#define COPYING                                                                                    \
    (HARDWARE_OPTIONS | WRITING | EACH_FILE | OPTION(OUTPUT) | OPTION(VARS) | OPTION(SLICE) |      \
     OPTION(SEL) | OPTION(JOIN) | OPTION(STACK) | OPTION(OVERLAP) | OPTION(BY_POSITION) |          \
     OPTION(NO_FAST_PATH) | OPTION(EXCLUDE) | OPTION(OUT_DTYPE) | OPTION(NEAREST))
#define GENERATING                                                                                 \
    (HARDWARE_OPTIONS | WRITING | OPTION(SHAPE) | OPTION(DTYPE) | OPTION(PATTERN) | OPTION(SEED))
#define REPORTING (HARDWARE_OPTIONS | OPTION(WEAK) | OPTION(PLOT) | OPTION(FORCE) | OPTION(FORMAT))
#define STUDYING                                                                                   \
    (REPORTING | OPTION(RANKS) | OPTION(PARTS) | OPTION(SPREAD) | OPTION(COLD) | OPTION(REPEAT))

#define JOB(least, most, options, ...)                                                             \
    least, most, options, NEEDS_BACKEND, COMMAND_JOB,                                              \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define ARITHMETIC(symbol)                                                                         \
    JOB(2, 2, COMPUTING | OPTION(VARS), OPERATION_CALCULATE, 2, symbol, FIGURE(SUM))
#define REDUCTION(values, options, figures)                                                        \
    JOB(values, values, REDUCING | MAPPING | (options), OPERATION_REDUCE, values, NULL, figures)

#define COUNTING ((REDUCING) & ~OPTION(TO_UNITS))
#define INDEXING (COUNTING & ~(OPTION(OUT_DTYPE) | OPTION(UNITS)))
#define PAIRING (COUNTING & ~OPTION(UNITS))
#define UNGROUPED ((READING & ~OPTION(BY)) | OPTION(EXPRESSION))
#define BINNING                                                                                    \
    (UNGROUPED | EACH_FILE | OPTION(OUTPUT) | OPTION(FORCE) | OPTION(PLOT) | OPTION(BINS) |        \
     OPTION(RANGE) | OPTION(EDGES) | OPTION(TO_UNITS) | OPTION(WEIGHTS))
#define COMPARING (UNGROUPED | OPTION(VARS) | OPTION(ATOL) | OPTION(RTOL) | OPTION(EXCLUDE))

const struct command commands[] = {
    {"calc", "EXPR [FILE]...", "an expression, element by element",
     "Computes an expression for each element, and prints the count and sum of the result.\nIts "
     "names are variables of the FILEs, or bound as NAME=OPERAND.",
     "calc 'sqrt(u*u + v*v)' era.nc -o speed.nc",
     JOB(1, INT_MAX, COMPUTING, OPERATION_CALCULATE, 1, NULL, FIGURE(SUM))},
    {"add", "A B", "A + B, element by element",
     "Adds two arrays, or an array and a number, and prints the count and sum of the result.",
     "add era.nc:u era.nc:v -o total.nc", ARITHMETIC("+")},
    {"sub", "A B", "A - B, element by element",
     "Subtracts the array or number B from A, and prints the count and sum of the result.",
     "sub era.nc:t2m 273.15 --units degC -o celsius.nc", ARITHMETIC("-")},
    {"mul", "A B", "A * B, element by element",
     "Multiplies two arrays, or an array and a number, and prints the count and sum of the result.",
     "mul era.nc:u 3.6 --units km/h -o fast.nc", ARITHMETIC("*")},
    {"div", "A B", "A / B, element by element",
     "Divides A by the array or number B, and prints the count and sum of the result.",
     "div era.nc:u era.nc:v -o ratio.nc", ARITHMETIC("/")},
    {"anomaly", "A", "A less its mean over time, or its climatology",
     "Subtracts from an array or an expression its mean over time or other axes.\nWith --by, each "
     "time "
     "has the mean of its month, day or season taken from it.",
     "anomaly era.nc:t2m --by time.month --base 2001:2002 -o anomaly.nc",
     JOB(1, 1,
         COMPUTING | OPTION(EXPRESSION) | OPTION(VARS) | OPTION(AXIS) | OPTION(WEIGHTS) |
             OPTION(BASE),
         OPERATION_CALCULATE, 1, NULL, FIGURE(SUM))},
    {"sum", "A", "the sum, of everything or along axes",
     "Gives the exact sum of an array or an expression, of all of it or along axes.",
     "sum -e 't2m > 303.15' era.nc --axis time -o hot.nc",
     REDUCTION(1, OPTION(WEIGHTS), FIGURE(SUM))},
    {"mean", "A", "the mean, of everything or along axes",
     "Gives the mean of an array or an expression, of all of it, along axes or by groups of times.",
     "mean era.nc:t2m --axis lat,lon --weights 'cos(radians(lat))'",
     REDUCTION(1, OPTION(WEIGHTS), FIGURE(MEAN))},
    {"min", "A", "the minimum, of everything or along axes",
     "Gives the least value of an array or an expression, of all of it or along axes.",
     "min era.nc:t2m --by time.year -o coldest.nc", REDUCTION(1, 0, FIGURE(MIN))},
    {"max", "A", "the maximum, of everything or along axes",
     "Gives the greatest value of an array or an expression, of all of it or along axes.",
     "max -e 'hypot(u, v)' era.nc --sel lat=30:60", REDUCTION(1, 0, FIGURE(MAX))},
    {"var", "A", "the variance, of everything or along axes",
     "Gives the variance of an array or an expression, of all of it or along axes.",
     "var era.nc:t2m --axis time --ddof 1 -o variance.nc",
     REDUCTION(1, OPTION(WEIGHTS) | OPTION(DDOF), FIGURE(VAR))},
    {"std", "A", "the standard deviation, of everything or along axes",
     "Gives the standard deviation of an array or an expression, of all of it or along axes.",
     "std 'member*.nc:t2m' --stack member --axis member -o spread.nc",
     REDUCTION(1, OPTION(WEIGHTS) | OPTION(DDOF), FIGURE(STD))},
    {"count", "A", "the number of values that are not missing",
     "Counts the values of an array or an expression that are not missing, in all or along axes.",
     "count era.nc:t2m --where 't2m < 273.15'",
     JOB(1, 1, COUNTING | MAPPING, OPERATION_REDUCE, 1, NULL, FIGURE(COUNT))},
    {"stats", "A", "counts, extremes, sum, mean, variance, std and norm",
     "Gives the counts, extremes, sum, mean, variance, standard deviation and norm in one pass.",
     "stats era.nc --vars u,v", REDUCTION(1, OPTION(DDOF), STATS_FIGURES)},
    {"dot", "A B", "the sum of the products, of everything or along axes",
     "Gives the exact sum of the products of two arrays or expressions, in all or along axes.",
     "dot era.nc:u era.nc:v --axis time -o flux.nc", REDUCTION(2, 0, FIGURE(DOT))},
    {"trend", "A", "a line by least squares: slope, intercept and stderr",
     "Fits a line to an array or an expression along time or another axis.\nAgainst dates, the "
     "slope is per "
     "year, and the intercept is the value at their epoch.",
     "trend era.nc:t2m --axis time -o trend.nc",
     JOB(1, 1, PAIRING, OPERATION_REDUCE, 1, NULL, TREND_FIGURES)},
    {"cov", "A B", "the covariance, of everything or along axes",
     "Gives the covariance of two arrays or expressions, in all or along axes.",
     "cov era.nc:u era.nc:v --axis time --ddof 1 -o stress.nc",
     JOB(2, 2, PAIRING | MAPPING | OPTION(DDOF), OPERATION_REDUCE, 2, NULL, FIGURE(COV))},
    {"corr", "A B", "Pearson's correlation, of everything or along axes",
     "Gives Pearson's correlation of two arrays or expressions, in all or along axes.",
     "corr era.nc:u era.nc:v --axis time -o corr.nc",
     JOB(2, 2, PAIRING | MAPPING, OPERATION_REDUCE, 2, NULL, FIGURE(CORR))},
    {"argmin", "A", "the index of the minimum",
     "Gives the lowest index at which an array or an expression has its least value.",
     "argmin era.nc:t2m --axis time -o when.nc",
     JOB(1, 1, INDEXING, OPERATION_REDUCE, 1, NULL, FIGURE(ARGMIN))},
    {"argmax", "A", "the index of the maximum",
     "Gives the lowest index at which an array or an expression has its greatest value.",
     "argmax -e 'hypot(u, v)' era.nc",
     JOB(1, 1, INDEXING, OPERATION_REDUCE, 1, NULL, FIGURE(ARGMAX))},
    {"median", "A", "the median, of everything or along axes",
     "Gives the exact median of an array or an expression, of all of it or along axes.",
     "median era.nc:t2m --axis time -o median.nc", REDUCTION(1, 0, FIGURE(MEDIAN))},
    {"quantile", "A", "quantiles, of everything or along axes",
     "Gives exact quantiles of an array or an expression, of all of it or along axes.\nThe "
     "--method is linear (the default), lower, higher or nearest.",
     "quantile era.nc:t2m --q 0.05,0.95 --axis time -o tails.nc",
     REDUCTION(1, OPTION(Q) | OPTION(METHOD), FIGURE(QUANTILE))},
    {"hist",
     "A",
     "a histogram",
     "Counts the values of an array or an expression in bins, and draws a bar for each.",
     "hist era.nc:t2m --bins 8 --range 240:320",
     1,
     1,
     BINNING,
     NEEDS_BACKEND,
     COMMAND_HISTOGRAM,
     {OPERATION_REDUCE, 1, NULL, FIGURE(HISTOGRAM)}},
    {"regrid", "A", "bring a field to another grid",
     "Brings an array or an expression to another grid of latitudes and longitudes.\nThe --method "
     "is conservative (the default), bilinear or nearest.",
     "regrid era.nc:t2m --to 30x30 -o regridded.nc",
     JOB(1, 1, REGRIDDING, OPERATION_REDUCE, 1, NULL, FIGURE(MEAN))},
    {"compare",
     "A B",
     "whether two arrays or files differ, and where",
     "Tells whether two arrays, or two whole files, differ, by how much and where.\nThe exit "
     "status is 0 if they are equal, and 3 if not.",
     "compare era.nc era.nc --rtol 1e-6",
     2,
     2,
     COMPARING,
     NEEDS_BACKEND,
     COMMAND_COMPARE,
     {OPERATION_REDUCE, 2, NULL, FIGURE(COMPARISON)}},
    {"copy",
     "FILE...",
     "cut, join, rechunk, compress or round whole files",
     "Copies a file or a series with all its variables, groups and attributes.\nOptions select "
     "from it, or change how it is stored.",
     "copy 'era_*.nc' --sel lat=30:60,time=2001:2002 --compress gzip -o north.nc",
     1,
     INT_MAX,
     COPYING,
     NEEDS_BACKEND,
     COMMAND_JOB,
     {OPERATION_COPY, 1, NULL, FIGURE(SUM)}},
    {"gen", "OUT", "write an array of test data, of the given --shape",
     "Writes an array of test data, which is the same for any number of ranks.",
     "gen x.h5 --shape 512x512 --pattern normal",
     JOB(1, 1, GENERATING, OPERATION_GENERATE, 0, NULL, FIGURE(SUM))},
    {"ls", "FILE[:PATTERN]", "list a file's datasets, coordinates and attributes",
     "Lists a file's datasets, the ranges of its coordinates, and its attributes.\nOf several "
     "files it lists the first, and the period of each.",
     "ls era.nc", 1, INT_MAX, HARDWARE_OPTIONS, NEEDS_NOTHING, .kind = COMMAND_LS},
    {"devices", "", "show each rank's cores and GPU",
     "Shows which host, cores and GPU each rank has, or why it has no GPU.", "devices", 0, 0,
     HARDWARE_OPTIONS, NEEDS_SURVEY, .kind = COMMAND_DEVICES},
    {"bench", "", "time the kernels and transfers beside their baselines",
     "Times the kernels and transfers beside their baselines, and checks their results.",
     "bench --size 1M", 0, 0, HARDWARE_OPTIONS | OPTION(SIZE) | OPTION(REPEAT), NEEDS_BACKEND,
     .kind = COMMAND_BENCH},
    {"scale", "-- COMMAND...", "time a command on 1, 2, 4, ... of the job's ranks",
     "Times a command on 1, 2, 4, ... of the job's ranks, and prints its speedup and efficiency.",
     "scale --json -- mean era.nc:t2m > runs.json", 1, INT_MAX, STUDYING, NEEDS_BACKEND,
     .kind = COMMAND_SCALE},
    {"report", "FILE...", "merge --json records into one scaling curve",
     "Merges the --json records of separate runs into one scaling curve.", "report runs.json", 1,
     INT_MAX, REPORTING, NEEDS_NOTHING, .kind = COMMAND_REPORT},
    {0},
};

const struct command *command_called(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

const struct command sample_command = {
    .name = "add",
    .operands = "",
    .options = COMPUTING,
    .needs = NEEDS_BACKEND,
    .operation = {OPERATION_CALCULATE, 2, "+", FIGURE(SUM)},
    .kind = COMMAND_SAMPLE,
};

const struct command context_command = {
    .name = "context", .operands = "", .options = HARDWARE_OPTIONS};

const struct command reader_command = {
    .name = "open",
    .operands = "A",
    .least_operands = 1,
    .most_operands = 1,
    .options = (READING & ~OPTION(BY)) | OPTION(EXPRESSION) | OPTION(OUT_DTYPE) | OPTION(TO_UNITS),
    .operation = {OPERATION_CALCULATE, 1, NULL, FIGURE(SUM)},
};
