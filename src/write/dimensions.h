/* The dimensions and coordinates of an output. */
#pragma once

#include "src/core/box.h"
#include "src/format/hdf5/new_file.h"
#include "src/write/provenance.h"

/* Writes them beside the `results`, which are variables of one group. `unlimited` is of the
 * results' axes. Those that an earlier stage has written serve again. */
bool dimensions_write(const struct provenance *provenance, struct new_variable *const *results,
                      int count, axis_mask unlimited, struct error *error);
