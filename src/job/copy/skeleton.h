/* All of a copy but the elements of its arrays. It comes first, so that the metadata lies before
 * the data. */
#pragma once

#include "src/format/hdf5/replica.h"
#include "src/job/copy/state.h"

/* On rank 0. Creates the output with its objects, attributes and dimensions. */
bool skeleton_write(const struct copy *copy, struct replica *replica, struct error *error);
