/* What a user asks of a job. */
#ifndef CUDIST_REQUEST_H
#define CUDIST_REQUEST_H

#include "src/core/pattern.h"
#include "src/core/slice.h"
#include "src/reduce/reduction.h"
#include "src/storage/input.h"
#include "src/storage/temp_file.h"

struct operation {
    enum { OPERATION_GENERATE, OPERATION_CALCULATE, OPERATION_REDUCE } kind;
    int values;         /* the operands or expressions that it takes */
    const char *symbol; /* of the arithmetic on two of them, or null */
    figure_set figures;
};

/* Texts are as the user gave them, or null. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a job has few, so order is by topic. */
struct request {
    struct operation operation;
    const char *expression[2]; /* these stand for the first values */
    int expressions;
    bool operand_leads;   /* unless an operand stood before the only one */
    char *const *operand; /* the other values, then files to find names in; and bindings anywhere */
    int operands;
    struct input_options reading;
    struct file_lists *lists; /* that the command has read so far */
    bool ignore_units;
    struct slice slice;
    const char *slice_text, *selection, *where, *weights;
    const char *axes, *by;
    bool keep_dims;
    uint64_t ddof, min_count;
    bool has_min_count;
    struct quantiles quantiles;
    uint64_t bins;
    const double *edges; /* one more than the bins, or null for the range of the values */
    bool finite_only;    /* other values count as missing */
    double atol, rtol;
    const char *output, *units, *to_units;
    bool force;
    bool typed, output_typed, chunked; /* `type`, `output_type` and `chunk` are given */
    enum dtype type, output_type;
    struct box chunk;
    int gzip_level;
    const char *command, *command_line;

    /* With --vars there is a job for each variable. */
    const char *variable;                   /* the dataset of the operands that name none */
    const struct text_list *variable_names; /* of all the jobs */
    bool is_one_of_many;
    const struct temp_file *earlier_output; /* to add to, or null */

    /* For generated data. */
    struct box shape;
    enum pattern_kind pattern;
    uint64_t seed;

    /* For weak scaling: only part/parts of the region. Zero for all of it. */
    int part, parts;

    bool digest; /* also hash the elements that are written */
};

#endif
