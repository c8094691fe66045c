/* A result as a table of text: a row for each element, with a column for each axis and then one for
 * each variable. It is kept in the memory of rank 0 until the job has all its variables. */
#pragma once

#include "src/write/memory_sink.h"
#include "src/write/provenance.h"

#include <stdio.h>

/* Start from a zeroed one. */
struct csv {
    uint64_t rows;
    struct csv_axis {
        char *name;
        struct text_list texts; /* as they are to be written */
        uint64_t repeats;       /* the rows in which each stands before the next */
    } * axis;
    struct csv_column {
        char *name;
        enum dtype type;
        struct kept_cell *cell;
    } * column;
    size_t axes, columns;
};

/* The memory that a table of this result takes, with the sink that brings it to rank 0. */
uint64_t csv_bytes(const struct output_format *format);

/* Adds a stage's variables. One without a name gets `name`. Fails if its axes are not those of the
 * variables that the table has. */
bool csv_add(struct csv *csv, const struct output_format *format, const char *name,
             const struct kept_cell *cells, const struct provenance *provenance,
             struct error *error);

void csv_print(const struct csv *csv, FILE *stream);
void csv_free(struct csv *csv);
