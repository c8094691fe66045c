/* Carrying an input's dimensions and coordinates over to an output. */
#ifndef CUDIST_COORDINATES_H
#define CUDIST_COORDINATES_H

#include "src/storage/input.h"

/* Copies, cut to the input's region, the dimensions that are not `reduced` and the variables in
 * the `coordinates` and `grid_mapping` attributes that depend on those alone. A reduced dimension
 * that is not `dropped` gets length 1 and no values. They go beside the `results`, which are
 * datasets of one group. */
bool coordinates_copy(const struct input *input, axis_mask reduced, axis_mask dropped,
                      const hid_t *results, int count, struct error *error);

#endif
