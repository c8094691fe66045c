/* Arrays that hold places along a dimension: those of ragged arrays, of gathered grids and of
 * meshes. cudist does not number them anew, so it refuses the cuts that would need that. */
#pragma once

#include "src/job/copy/state.h"

bool indices_check(const struct copy *copy, struct error *error);
