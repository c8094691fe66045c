/* Carrying an input's dimensions and coordinates over to an output. */
#ifndef CUDIST_COORDINATES_H
#define CUDIST_COORDINATES_H

#include "src/storage/input.h"

/* Copies, cut to the input's region, the dimensions that are not `reduced` and the variables in
 * the `coordinates` and `grid_mapping` attributes that depend on those alone. They go beside
 * `dataset`. */
bool coordinates_copy(const struct input *input, axis_mask reduced, hid_t dataset,
                      struct error *error);

#endif
