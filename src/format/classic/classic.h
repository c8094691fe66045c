/* netCDF-3: the classic, 64-bit offset and CDF-5 formats. */
#ifndef CUDIST_FORMAT_CLASSIC_CLASSIC_H
#define CUDIST_FORMAT_CLASSIC_CLASSIC_H

#include "src/format/format.h"

extern const struct format format_classic;

#endif
