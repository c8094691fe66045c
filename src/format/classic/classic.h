/* netCDF-3: the classic, 64-bit offset and CDF-5 formats. */
#pragma once

#include "src/format/format.h"

extern const struct format format_classic;
