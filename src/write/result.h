/* The arrays that a stage gives as its result, and how they are to be stored. */
#pragma once

#include "kernels/common/element.h"
#include "src/cf/conventions.h"
#include "src/core/box.h"
#include "src/write/annotate.h"
#include "src/write/compression.h"

enum { MAX_VARIABLES = 10 };

struct result_variable {
    char *name; /* within the group that the output names, or null if it names the dataset */
    struct encoding encoding;
    struct description description;
    struct filters filters;

    /* HDF5's fill value, which is also what chunks have past the array's end. */
    bool has_fill;
    uint64_t fill;

    /* See precision.h. */
    enum dtype computed; /* the type of what the workers have; only float16 is stored as another */
    int kept_bits;       /* of the mantissa, or 0 for all */
    struct valid_range valid;
    bool is_swapped; /* it is stored in the other byte order than the host's */
};

struct output_format {
    struct box shape;
    int variables;
    struct result_variable variable[MAX_VARIABLES];
    axis_mask unlimited;
    bool chunked; /* so that chunks are encoded, and find their place only then */
    struct box chunk;
    const char *existing; /* null, or the path of its one variable, which the output has already */
};

/* The size of an element of the widest variable. */
size_t output_item_bytes(const struct output_format *format);

/* Completes a variable of a result that has its encoding, in a format that has its unlimited axes.
 */
void result_choose_fill(const struct output_format *format, struct result_variable *variable);
