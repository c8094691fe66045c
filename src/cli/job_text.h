/* The text that people read of a job's record. */
#pragma once

#include "src/cli/table.h"

/* "[3,17] time=2001-01-04 lat=30.5: 1.5 against 2.5", from an index and its entry in `positions`.
 * The caller frees it. */
char *describe_position(json *index, const json *about);

/* Adds the row that says who did how much in what time. */
void add_ran(struct table *table, const json *record);
