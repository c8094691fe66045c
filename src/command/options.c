#include "src/command/options.h"

#include <stdlib.h>

const struct option_info option_table[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", 'o', "OUT",
                       "write FILE[:/DATASET], a .csv or a .npy; - prints CSV"},
    [OPTION_FORCE] = {"force", 'f', NULL, "replace an output that exists"},
    [OPTION_OUT_DTYPE] = {"out-dtype", 0, "TYPE", "round the finished result to TYPE"},
    [OPTION_UNITS] = {"units", 0, "TEXT", "the units to give the output"},
    [OPTION_TO_UNITS] = {"to-units", 0, "TEXT", "convert the result to these units"},
    [OPTION_CHUNKS] = {"chunks", 0, "SHAPE", "write chunks such as 256x256, time=-1,lat=32 or 4M"},
    [OPTION_COMPRESS] = {"compress", 0, "CODEC", "gzip[:LEVEL], zstd[:LEVEL], bslz4 or none"},
    [OPTION_CHECKSUM] = {"checksum", 0, NULL, "give each chunk a Fletcher-32 checksum"},
    [OPTION_KEEP_BITS] = {"keep-bits", 0, "N", "round floats to N bits of mantissa"},

    [OPTION_EXPRESSION] = {"expr", 'e', "EXPR", "reduce an expression in place of an operand"},
    [OPTION_VARS] = {"vars", 0, "LIST", "do the job for these variables of FILE, or for all"},
    [OPTION_DTYPE] = {"dtype", 0, "TYPE",
                      "generate TYPE, or convert the operands to it before computing"},
    [OPTION_AXIS] = {"axis", 0, "LIST", "reduce these axes only: indices or dimension names"},
    [OPTION_BY] = {"by", 0, "DIM.KEY", "group times, as by time.month or time.year"},
    [OPTION_BASE] = {"base", 0, "PERIOD", "take an anomaly's mean from these times: 1981:2010"},
    [OPTION_WEIGHTS] = {"weights", 0, "EXPR", "weight by an operand or an expression"},
    [OPTION_KEEP_DIMS] = {"keep-dims", 0, NULL, "keep the reduced axes, with length 1"},
    [OPTION_MIN_COUNT] = {"min-count", 0, "N", "a result from fewer than N values is missing"},
    [OPTION_DDOF] = {"ddof", 0, "N", "divide a variance by the count less N (default 0)"},

    [OPTION_LABELS] = {"labels", 0, "EXPR", "reduce for each whole number that this has"},
    [OPTION_COARSEN] = {"coarsen", 0, "BLOCKS", "reduce blocks, as in 10,2,2 or time=10"},
    [OPTION_TO] = {"to", 0, "GRID", "the new grid: steps such as 1x1, r360x180, or a file"},
    [OPTION_MAP] = {"map", 0, "FILE", "apply SCRIP's or ESMF's weights"},
    [OPTION_MIN_VALID] = {"min-valid", 0, "X",
                          "the share of a cell that needs values (default 0.5)"},

    [OPTION_Q] = {"q", 0, "LIST", "the quantiles, from 0 to 1, as in 0.5,0.95"},
    [OPTION_METHOD] = {"method", 0, "NAME", "the method of a quantile, or of regrid"},
    [OPTION_BINS] = {"bins", 0, "N", "so many bins of one width (default 10)"},
    [OPTION_RANGE] = {"range", 0, "LO:HI", "the range of the bins (default: that of the values)"},
    [OPTION_EDGES] = {"edges", 0, "LIST", "the edges of the bins, as in 0,1,10,100"},

    [OPTION_ATOL] = {"atol", 0, "X", "A and B may differ by X + rtol * |B| (default 0)"},
    [OPTION_RTOL] = {"rtol", 0, "X", "A and B may differ by atol + X * |B| (default 0)"},
    [OPTION_EXCLUDE] = {"exclude", 0, "PATTERN", "leave out paths or attributes: /log/*, @date"},

    [OPTION_SLICE] = {"slice", 0, "SLICE", "select by index, as in 0:100,5 or time=::12"},
    [OPTION_SEL] = {"sel", 0, "LIST", "select by value, as in lat=30:60,time=2001"},
    [OPTION_NEAREST] = {"nearest", 0, NULL, "let a single value of --sel take the nearest point"},
    [OPTION_SHIFT] = {"shift", 0, "DIM=TIME", "move the times first, as in time=-1h"},
    [OPTION_WHERE] = {"where", 0, "EXPR", "leave out the elements where this is false"},

    [OPTION_BY_POSITION] = {"by-position", 0, "[DIMS]", "pair these axes, or all, as they lie"},
    [OPTION_IGNORE_UNITS] = {"ignore-units", 0, NULL, "combine operands whose units differ"},

    [OPTION_JOIN] = {"join", 0, "DIM", "join a series' files along DIM, in their order"},
    [OPTION_EACH] = {"each", 0, NULL, "instead do the job for each file, into the folder of -o"},
    [OPTION_RESUME] = {"resume", 0, NULL, "with --each, pass over the outputs that exist"},
    [OPTION_STACK] = {"stack", 0, "NAME", "stack a series' files along a new first axis"},
    [OPTION_OVERLAP] = {"overlap", 0, "WHICH",
                        "take a time that two files have from the first or last"},
    [OPTION_SKIP_ABSENT] = {"skip-absent", 0, NULL, "pass over files that lack the dataset"},

    [OPTION_MISSING] = {"missing", 0, "VALUE", "treat this value as missing too"},
    [OPTION_VALID_RANGE] = {"valid-range", 0, "[LO:HI|off]",
                            "treat values outside this range as missing"},
    [OPTION_RAW] = {"raw", 0, NULL, "ignore attributes for missing and packed values"},
    [OPTION_SKIP_NAN] = {"skip-nan", 0, NULL, "treat every NaN as missing"},

    [OPTION_SHAPE] = {"shape", 0, "SHAPE", "the shape to generate, such as 4096x4096"},
    [OPTION_PATTERN] = {"pattern", 0, "NAME", "uniform, normal, ramp, constant or ill-conditioned"},
    [OPTION_SEED] = {"seed", 0, "N", "the seed of a random pattern (default 0)"},

    [OPTION_SIZE] = {"size", 0, "SIZE", "each benchmark array's size per rank, up to 4G"},
    [OPTION_REPEAT] = {"repeat", 0, "N", "the number of timed runs"},
    [OPTION_RANKS] = {"ranks", 0, "LIST", "the rank counts of a study (default 1,2,4,... all)"},
    [OPTION_WEAK] = {"weak", 0, NULL, "weak scaling: the input grows with the ranks"},
    [OPTION_PARTS] = {"parts", 0, "N", "with --weak, each rank adds 1/N of the input"},
    [OPTION_SPREAD] = {"spread", 0, NULL, "spread ranks over nodes instead of filling each"},
    [OPTION_COLD] = {"cold", 0, NULL, "drop the inputs from the page cache before each run"},
    [OPTION_FORMAT] = {"format", 0, "NAME", "print the study as a table, csv or extrap"},

    [OPTION_BACKEND] = {"backend", 0, "NAME", "auto (a GPU if there is one), cuda or cpu"},
    [OPTION_DEVICE] = {"device", 0, "N", "use this GPU instead of the automatic choice"},
    [OPTION_THREADS] = {"threads", 0, "N", "threads per rank (default: its share of the cores)"},
    [OPTION_MEMORY] = {"memory", 0, "SIZE", "buffer budget per rank (default 512M)"},
    [OPTION_DEVICE_MEMORY] = {"device-memory", 0, "SIZE",
                              "the same on the GPU (default: a share of what is free)"},
    [OPTION_DECODE] = {"decode", 0, "WHERE", "decode gzip on the gpu, the cpu, or auto (both)"},
    [OPTION_ENCODE] = {"encode", 0, "WHERE", "encode gzip on the gpu, the cpu, or auto"},
    [OPTION_NO_FAST_PATH] = {"no-fast-path", 0, NULL, "read everything through H5Dread"},

    [OPTION_JSON] = {"json", 0, NULL, "print one JSON object"},
    [OPTION_PLOT] = {"plot", 0, "FILE", "draw the figure as .svg, .png or .pdf"},
    [OPTION_VERBOSE] = {"verbose", 'v', NULL, "also show where the time went"},
    [OPTION_QUIET] = {"quiet", 'q', NULL, "no progress or hints"},
    [OPTION_HELP] = {"help", 'h', NULL, "show this help"},
    [OPTION_VERSION] = {"version", 0, NULL, "show the version"},
};

const char *const option_headings[OPTION_COUNT] = {
    [OPTION_OUTPUT] = "Output",
    [OPTION_EXPRESSION] = "What to compute",
    [OPTION_LABELS] = "Regions, blocks and grids",
    [OPTION_Q] = "Quantiles and histograms",
    [OPTION_ATOL] = "Comparing",
    [OPTION_SLICE] = "Selecting",
    [OPTION_BY_POSITION] = "Pairing operands",
    [OPTION_JOIN] = "Many files",
    [OPTION_MISSING] = "Missing and packed values",
    [OPTION_SHAPE] = "Test data",
    [OPTION_SIZE] = "Benchmarks and scaling studies",
    [OPTION_BACKEND] = "Hardware",
    [OPTION_JSON] = "What is shown",
};

bool options_agree(const struct options *options, const struct team *team, struct error *error)
{
    const int rank = team_first_different(team, &options->fingerprint, sizeof options->fingerprint);
    return rank == 0 || FAIL_USAGE(error, "rank 0 and rank %d were given different commands", rank);
}

void options_free(struct options *options)
{
    free(options->command_line);
    text_list_free(&options->excluded);
    file_lists_free(&options->lists);
    free(options->q);
    free(options->edges);
}
