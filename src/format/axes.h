/* The names and dimensions of a variable's axes. They are looked up once, and what these functions
 * give lasts as long as the variable. Each gives null if there is none. */
#pragma once

#include "src/format/format.h"

/* The variable that stands for the axis's dimension: its coordinate, unless it `is_bare`. */
struct variable *axis_dimension(struct variable *variable, int axis);

/* That of its dimension, or else its label. */
const char *axis_name(struct variable *variable, int axis);

/* HDF5 lets an axis have one, beside any dimension. */
const char *axis_label(struct variable *variable, int axis);

/* The length that netCDF gives an unlimited dimension: that of the longest variable along it. 0
 * where that rule does not apply. */
uint64_t axis_dimension_length(struct variable *variable, int axis);
