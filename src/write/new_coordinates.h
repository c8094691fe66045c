/* Writing the coordinates that a job has made, rather than copied. Functions that give a variable
 * give null after a failure. */
#pragma once

#include "src/write/copier.h"

/* For one of the provenance's axes that has such a coordinate, and then bounds. */
struct new_variable *new_coordinate_write(const struct copier *copier, int axis, const char *name);
bool new_coordinate_write_bounds(const struct copier *copier, int axis,
                                 struct new_variable *coordinate);

/* The dimension of the quantiles or the bins. */
struct new_variable *new_layers_write(const struct copier *copier, bool unlimited);

/* Once the dimensions are there. Adds the names of its latitudes and longitudes, if there is a
 * grid. */
bool new_grid_write(const struct copier *copier, char *names, size_t room);
