/* NumPy's .npy format: a header, and then one array in row-major order. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/core/error.h"

/* Writes the header, and sets `*offset` to where the elements follow. */
bool npy_write_header(int descriptor, enum dtype type, const struct box *shape, uint64_t *offset,
                      struct error *error);
