/* The longitudes of an output, which --sel brings into the range that it was given. */
#pragma once

#include "src/array/coordinate.h"
#include "src/cf/axis_values.h"

/* Reads what a pick takes of the longitudes, or unless `bounds` is null, of their pairs of bounds,
 * each with the western one first. Sets `*values` to those, which the caller frees, or to null if
 * they are just as they are stored. */
bool longitudes_read_shifted(const struct coordinate *longitudes, const struct coordinate *bounds,
                             const struct pick *pick, struct longitudes range, double **values,
                             struct error *error);
