/* The arrays that a stage gives as its result, and how they are to be stored. */
#pragma once

#include "src/core/box.h"
#include "src/write/annotate.h"

enum { NOT_COMPRESSED = -1, MAX_VARIABLES = 10 };

struct result_variable {
    char *name; /* within the group that the output names, or null if it names the dataset */
    struct encoding encoding;
    struct description description;
};

struct output_format {
    struct box shape;
    int variables;
    struct result_variable variable[MAX_VARIABLES];
    axis_mask unlimited;
    bool chunked; /* as the user asked, so that one rank stores the chunks */
    struct box chunk;
    int gzip_level; /* or NOT_COMPRESSED */
};

/* The size of an element of the widest variable. */
size_t output_item_bytes(const struct output_format *format);

/* Another program may append records and leave some out. Those read as the fill value, which must
 * then be the marker. */
bool output_has_fill_value(const struct output_format *format, int variable);

/* That value, which is also what a variable's chunks have past the array's end. */
uint64_t output_fill_value(const struct output_format *format, int variable);
