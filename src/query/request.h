/* What a user asks of a job, by topic. Texts are as the user gave them, or null. */
#pragma once

#include "kernels/common/element.h"
#include "src/array/input.h"
#include "src/core/pattern.h"
#include "src/core/slice.h"
#include "src/expr/syntax.h"
#include "src/reduce/reduction.h"
#include "src/regrid/weights.h"
#include "src/write/chunking.h"
#include "src/write/compression.h"
#include "src/write/result.h"

struct operation {
    enum { OPERATION_GENERATE, OPERATION_CALCULATE, OPERATION_REDUCE, OPERATION_COPY } kind;
    int values;         /* the operands or expressions that it takes */
    const char *symbol; /* of the arithmetic on two of them, or null */
    figure_set figures;
};

struct request_input {
    const char *expression[2]; /* these stand for the first values */
    int expressions;
    bool operand_leads;   /* an operand came before the only -e, so that is the first value */
    char *const *operand; /* the other values, then files to find names in; and bindings anywhere */
    int operands;
    struct map *lists;                /* that the command has read so far */
    const char *variables;            /* of --vars */
    const struct text_list *excluded; /* the patterns of --exclude */
};

struct request_selection {
    struct slice slice;
    const char *slice_text, *by_value, *where;
    bool nearest;

    /* For an inner stage: its sel=, those of the calls around it, and what messages call them. */
    const char *own, *inherited, *own_option;
};

struct request_conversion {
    const char *units, *to_units;
    bool ignore_units;
    bool typed, output_typed; /* the next two are given */
    enum dtype type, output_type;
};

struct request_reduction {
    const char *axes, *by, *weights;
    uint64_t ddof, min_count;
    struct quantiles quantiles;
    uint64_t bins;
    const double *edges; /* one more than the bins, or null for the range of the values */
    double atol, rtol;
    bool keep_dims, has_min_count;
    bool finite_only; /* other values count as missing */
};

/* What sends elements to other cells than those of their own axes. A job has one such at most. */
struct request_map {
    const char *labels, *blocks;
    /* For `regrid`, which has one of the first two or both. */
    const char *grid, *weight_file;
    enum regrid_method method;
    struct fraction min_valid;
};

/* For `anomaly`. Its job moves `by` and `weights` here from the reduction, since they are for the
 * mean. */
struct request_anomaly {
    bool is_wanted;
    const char *base, *by, *weights;
};

/* Where a result goes. Only the library has a file in memory, or an array. */
enum output_place {
    PLACE_FILE,
    PLACE_MEMORY_FILE, /* which each rank has open */
    PLACE_HOST,        /* an array of the caller's */
    PLACE_DEVICE,
    PLACE_FEED, /* on a device, for the next stage */
};

struct request_output {
    const char *path;
    bool force;
    bool each, resumes; /* the path is then a folder's */
    struct chunk_request chunks;
    struct compression compression;
    int kept_bits; /* or 0 for all */
    enum output_place place;
    int descriptor; /* of a file in memory */
};

struct request_generation {
    struct box shape;
    enum pattern_kind pattern;
    uint64_t seed;
};

/* For a scaling study. */
struct request_study {
    int part, parts; /* only part/parts of the region is taken; zero for all of it */
    bool digest;     /* also hash the elements that are written */
};

/* What a job of several stages sets in its copy of the request for each. */
struct request_stage {
    const char *variable; /* the dataset of the operands that name none */
    const char *name;     /* of its result, within the output's group */
    bool is_one_of_many;

    /* Where expressions have stages: the job's tree, and the roots in it that take the place of the
     * request's texts. A null root leaves that to the text. */
    const struct syntax_tree *tree;
    const struct syntax *value[2], *where, *weights, *labels;
    const struct syntax *call;     /* that an inner stage computes, or null for the last stage */
    bool selects_late;             /* an inner stage selects only along the axes that it consumes */
    bool slides_over_groups;       /* a window of the job runs over a coarser time, such as years */
    bool has_areas, has_durations; /* the job may ask for these of a stage's result */

    /* With --labels, one stage finds those that occur, and the next has them in rising order. */
    bool finds_labels;
    const int64_t *label;
    uint64_t label_count;

    /* Those of a copy. Each may be null. */
    const struct input *guide;          /* whose way of joining the files it follows */
    const struct view *view;            /* what it takes of the input, in place of a selection */
    const struct output_format *format; /* of a variable that the output has already */
    bool may_copy_chunks;               /* as they are stored */
};

struct request {
    const char *command, *command_line;
    struct operation operation;
    struct request_input input;
    struct input_options reading;
    struct request_selection selection;
    struct request_conversion conversion;
    struct request_reduction reduction;
    struct request_map map;
    struct request_anomaly anomaly;
    struct request_output output;
    struct request_generation generation;
    struct request_study study;
    struct request_stage stage;
};

static inline bool request_is_read(const struct request *request)
{
    return request->output.place == PLACE_HOST || request->output.place == PLACE_DEVICE;
}

static inline bool request_stays_on_device(const struct request *request)
{
    return request->output.place == PLACE_DEVICE || request->output.place == PLACE_FEED;
}

static inline bool request_regrids(const struct request *request)
{
    return request->map.grid || request->map.weight_file;
}

/* True if an option has an expression or an operand, whose names other operands may be for. */
static inline bool request_has_option_operands(const struct request *request)
{
    return request->selection.where || request->reduction.weights || request->map.labels;
}

/* That of an inner stage along one axis, or null. */
static inline const struct window *request_window(const struct request *request)
{
    const struct syntax *call = request->stage.call;
    return call && stage_is_window(call->stage) ? &call->stage->window : NULL;
}
