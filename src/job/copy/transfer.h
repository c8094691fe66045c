/* Bringing the elements of a copy's arrays into the output. */
#pragma once

#include "src/format/hdf5/replica.h"
#include "src/job/copy/state.h"

/* Collective. Only rank 0's replica has a file. */
bool transfer_all(struct copy *copy, struct replica *replica, struct error *error);
