/* What a user asks of a job. */
#ifndef CUDIST_REQUEST_H
#define CUDIST_REQUEST_H

#include "src/core/pattern.h"
#include "src/reduce/reduction.h"
#include "src/storage/input.h"

struct operation {
    int inputs; /* 0 to generate one */
    enum map_op map;
    figure_set figures;
};

struct request {
    struct operation operation;
    const char *operand[2];
    struct input_options reading;
    const char *axes; /* as the user gave them, or null */
    bool keep_dims;
    uint64_t ddof, min_count;
    const char *output; /* or null */
    bool force;
    bool typed, chunked; /* `type` and `chunk` are given */
    enum dtype type;
    struct box chunk;
    int gzip_level;
    const char *command, *command_line;

    /* For generated data. */
    struct box shape;
    enum pattern_kind pattern;
    uint64_t seed;

    /* For weak scaling: only part/parts of the region. Zero for all of it. */
    int part, parts;

    bool digest; /* also hash the elements that are written */
};

#endif
