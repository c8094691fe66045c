/* The names of element types, and NumPy's rules for combining them. */
#pragma once

#include "kernels/common/element.h"

const char *dtype_name(enum dtype type);

/* The type in which a value is computed with and written: float32 for float16, float64 for
 * anything packed. */
enum dtype dtype_of_values(const struct encoding *encoding);

/* The type of `a + b`. */
enum dtype dtype_promoted(enum dtype a, enum dtype b);

/* The next type to try when an integer type is too narrow. */
enum dtype dtype_wider(enum dtype type);

/* An encoding for values of this type in memory, with a marker that is none of them: a NaN that
 * cudist never makes, or a value of a wider integer type. For 64-bit integers it is merely an
 * unlikely one, so whoever writes them must check. */
struct encoding dtype_with_marker(enum dtype type);

/* The bits of netCDF's default fill value. */
uint64_t dtype_default_fill(enum dtype type);
