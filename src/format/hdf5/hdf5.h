/* HDF5, and so netCDF-4. */
#pragma once

#include "src/format/format.h"

extern const struct format format_hdf5;

/* That of the library. */
struct phrase format_hdf5_version(void);
