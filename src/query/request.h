/* What a user asks of a job, by topic. Texts are as the user gave them, or null. */
#pragma once

#include "kernels/common/element.h"
#include "src/array/input.h"
#include "src/core/pattern.h"
#include "src/core/slice.h"
#include "src/reduce/reduction.h"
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

struct request_output {
    const char *path;
    bool force;
    bool each, resumes; /* the path is then a folder's */
    struct chunk_request chunks;
    struct compression compression;
    int kept_bits; /* or 0 for all */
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

/* What a job that has a stage for each variable sets in its copy of the request. */
struct request_stage {
    const char *variable; /* the dataset of the operands that name none */
    const char *name;     /* of its result, within the output's group */
    bool is_one_of_many;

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
    struct request_output output;
    struct request_generation generation;
    struct request_study study;
    struct request_stage stage;
};
