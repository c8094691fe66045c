/* A result as a table of text: a row for each element, with a column for each axis, auxiliary
 * coordinate and variable. It is kept in the memory of rank 0 until the job has all its variables.
 */
#pragma once

#include "src/write/csv_columns.h"
#include "src/write/memory_sink.h"
#include "src/write/provenance.h"

#include <stdio.h>

/* The memory that a table of this result takes, with the sink that brings it to rank 0. */
uint64_t csv_bytes(const struct output_format *format);

/* Adds a stage's variables. One without a name gets `name`. Fails if its axes are not those of the
 * variables that the table has. */
bool csv_add(struct csv *csv, const struct output_format *format, const char *name,
             const struct kept_cell *cells, const struct provenance *provenance,
             struct error *error);

void csv_print(const struct csv *csv, FILE *stream);
void csv_free(struct csv *csv);
