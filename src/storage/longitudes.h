/* The longitudes of an output, which --sel brings into the range that it was given. */
#ifndef CUDIST_LONGITUDES_H
#define CUDIST_LONGITUDES_H

#include "src/cf/coordinate.h"
#include "src/storage/companion.h"

/* Reads what a pick takes of the longitudes, or unless `bounds` is null, of their pairs of bounds,
 * each with the western one first. Sets `*values` to those, which the caller frees, or to null if
 * they are just as they are stored. */
bool longitudes_read_shifted(const struct companion *longitudes, const struct companion *bounds,
                             const struct pick *pick, struct longitudes range, double **values,
                             struct error *error);

#endif
