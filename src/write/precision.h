/* The last things that happen to a result's elements before they are stored: rounding to float16 or
 * to fewer bits, and turning their byte order. */
#pragma once

#include "kernels/common/bit_rounding.h"
#include "src/write/result.h"

struct bit_rounding precision_rounding(const struct result_variable *variable);

/* Works in place. Fails if a finite value does not fit in float16. */
bool precision_apply(const struct result_variable *variable, void *data, size_t count,
                     struct error *error);
