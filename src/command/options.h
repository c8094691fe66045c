/* The command line. */
#pragma once

#include "src/core/parse.h"
#include "src/engine/context.h"
#include "src/query/request.h"

/* In the order of --help, with a blank line between its groups. */
enum option_id {
    OPTION_OUTPUT,
    OPTION_FORCE,
    OPTION_OUT_DTYPE,
    OPTION_UNITS,
    OPTION_TO_UNITS,
    OPTION_CHUNKS,
    OPTION_COMPRESS,
    OPTION_CHECKSUM,
    OPTION_KEEP_BITS,

    OPTION_EXPRESSION,
    OPTION_VARS,
    OPTION_DTYPE,
    OPTION_AXIS,
    OPTION_BY,
    OPTION_BASE,
    OPTION_WEIGHTS,
    OPTION_KEEP_DIMS,
    OPTION_MIN_COUNT,
    OPTION_DDOF,

    OPTION_LABELS,
    OPTION_COARSEN,
    OPTION_TO,
    OPTION_MAP,
    OPTION_MIN_VALID,

    OPTION_Q,
    OPTION_METHOD,
    OPTION_BINS,
    OPTION_RANGE,
    OPTION_EDGES,

    OPTION_ATOL,
    OPTION_RTOL,
    OPTION_EXCLUDE,

    OPTION_SLICE,
    OPTION_SEL,
    OPTION_NEAREST,
    OPTION_SHIFT,
    OPTION_WHERE,

    OPTION_BY_POSITION,
    OPTION_IGNORE_UNITS,

    OPTION_JOIN,
    OPTION_EACH,
    OPTION_RESUME,
    OPTION_STACK,
    OPTION_OVERLAP,
    OPTION_SKIP_ABSENT,

    OPTION_MISSING,
    OPTION_VALID_RANGE,
    OPTION_RAW,
    OPTION_SKIP_NAN,

    OPTION_SHAPE,
    OPTION_PATTERN,
    OPTION_SEED,

    OPTION_SIZE,
    OPTION_REPEAT,
    OPTION_RANKS,
    OPTION_WEAK,
    OPTION_PARTS,
    OPTION_SPREAD,
    OPTION_COLD,
    OPTION_FORMAT,

    OPTION_BACKEND,
    OPTION_DEVICE,
    OPTION_THREADS,
    OPTION_MEMORY,
    OPTION_DEVICE_MEMORY,
    OPTION_DECODE,
    OPTION_ENCODE,
    OPTION_NO_FAST_PATH,

    OPTION_JSON,
    OPTION_PLOT,
    OPTION_VERBOSE,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_VERSION,

    OPTION_COUNT,
};

typedef unsigned __int128 option_set;
_Static_assert(OPTION_COUNT <= 128, "an option_set has a bit for each option");

#define OPTION(name) ((option_set)1 << OPTION_##name)
#define HARDWARE_OPTIONS                                                                           \
    (OPTION(BACKEND) | OPTION(DEVICE) | OPTION(THREADS) | OPTION(MEMORY) | OPTION(DEVICE_MEMORY) | \
     OPTION(DECODE) | OPTION(ENCODE))
#define EVERY_COMMANDS_OPTIONS                                                                     \
    (OPTION(JSON) | OPTION(VERBOSE) | OPTION(QUIET) | OPTION(HELP) | OPTION(VERSION))

struct option_info {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* its name in the help, in brackets if it is optional; null for a flag */
    const char *summary;
};

extern const struct option_info option_table[OPTION_COUNT];

/* The heading of each group in --help, at the group's first option. The others are null. */
extern const char *const option_headings[OPTION_COUNT];

/* A float32 array of the largest --size is the most that one kernel takes. */
#define BENCH_MIN_BYTES (64 * KIB)
#define BENCH_MAX_BYTES (4 * MAX_LAUNCH_ELEMENTS)

enum study_format { FORMAT_TABLE, FORMAT_CSV, FORMAT_EXTRAP, FORMAT_COUNT };

struct command;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): order is by topic. */
struct options {
    const struct command *command;
    option_set given;
    char **operands;
    int operand_count;

    struct settings settings;
    struct request request;
    struct map lists; /* the request points to these four */
    struct text_list excluded;
    struct fraction *q;
    double *edges;
    double range[2];
    uint64_t size;
    int repeat, parts;
    struct counts ranks;
    const char *plot, *method;
    enum study_format format;
    char *command_line;
    uint32_t fingerprint; /* of the words that say what to do, as opposed to on which hardware */
};

/* Collective. Ranks with different command lines would wait for each other in different
 * collectives. Only the choice of hardware may differ. */
bool options_agree(const struct options *options, const struct team *team, struct error *error);

void options_free(struct options *options);
