/* The last things that happen to a result's elements before they are stored: rounding to float16 or
 * to fewer bits, and turning their byte order. */
#pragma once

#include "src/write/result.h"

/* The bits of a float type's mantissa, without the leading one. */
static inline int mantissa_bits(enum dtype type)
{
    return type == DTYPE_FLOAT64 ? 52 : type == DTYPE_FLOAT32 ? 23 : 10;
}

/* Works in place. Fails if a finite value does not fit in float16. */
bool precision_apply(const struct result_variable *variable, void *data, size_t count,
                     struct error *error);
