/* Whether a variable's values mean the same in two files of a series. headers.c compares their
 * grids, units and times. */
#pragma once

#include "src/format/format.h"

/* Fails if their enumerations, flags, methods over time or projections contradict each other.
 * `first_file` is for the message. */
bool likeness_check(struct variable *own, struct variable *first, const char *first_file,
                    bool with_projection, struct error *error);

/* Of the first 64 names of related_coordinates(first), a bit for each scalar that has another value
 * beside `own`. */
uint64_t likeness_varying_scalars(struct variable *own, struct variable *first);
