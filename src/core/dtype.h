/* The names of element types, and NumPy's rules for combining them. */
#ifndef CUDIST_DTYPE_H
#define CUDIST_DTYPE_H

#include "kernels/common/task.h"

const char *dtype_name(enum dtype type);

/* The type in which a value is computed with and written: float32 for float16, float64 for
 * anything packed. */
enum dtype dtype_of_values(const struct encoding *encoding);

/* The type of `a op b`. */
enum dtype dtype_of_result(enum map_op op, enum dtype a, enum dtype b);

/* The next type to try when an integer type is too narrow. */
enum dtype dtype_wider(enum dtype type);

/* The bits of netCDF's default fill value. */
uint64_t dtype_default_fill(enum dtype type);

#endif
