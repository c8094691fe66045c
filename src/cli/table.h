/* Text for people: tables with aligned columns, and the phrases that several commands print. */
#pragma once

#include "src/core/box.h"
#include "src/core/json.h"
#include "src/core/text.h"

struct table {
    const char *alignment; /* 'l' or 'r' for each column */
    char **cell;
    size_t cells;
};

/* `heading` has tabs between its columns, or is null for none. */
struct table table_begin(const char *alignment, const char *heading);

/* Adds the next cell. Control characters in it are made harmless. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the table on standard output, and frees it. */
void table_print(struct table *table);

/* A list of sizes as "64x64". */
struct box_text describe_sizes(const json *sizes);

/* "8 ranks on 2 nodes, cuda" */
struct phrase describe_team(const json *record);

/* Fails if anything that was printed could not be written. */
bool print_flush(struct error *error);

/* Writes "cudist: ..." as one line on standard error, with control characters made harmless. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
