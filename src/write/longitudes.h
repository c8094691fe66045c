/* The longitudes of an output, which --sel brings into the range that it was given. */
#ifndef CUDIST_WRITE_LONGITUDES_H
#define CUDIST_WRITE_LONGITUDES_H

#include "src/array/coordinate.h"
#include "src/cf/axis_values.h"

/* Reads what a pick takes of the longitudes, or unless `bounds` is null, of their pairs of bounds,
 * each with the western one first. Sets `*values` to those, which the caller frees, or to null if
 * they are just as they are stored. */
bool longitudes_read_shifted(const struct coordinate *longitudes, const struct coordinate *bounds,
                             const struct pick *pick, struct longitudes range, double **values,
                             struct error *error);

#endif
