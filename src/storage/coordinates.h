/* The dimensions and coordinates of an output. */
#ifndef CUDIST_COORDINATES_H
#define CUDIST_COORDINATES_H

#include "src/storage/origin.h"

/* Writes them beside the `results`, which are datasets of one group. `unlimited` is of the results'
 * axes. With `adding`, an earlier job has written to the file, and its dimensions serve again. */
bool coordinates_write(const struct origin *origin, const hid_t *results, int count,
                       axis_mask unlimited, bool adding, struct error *error);

#endif
