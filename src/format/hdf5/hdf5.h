/* HDF5, and so netCDF-4. */
#ifndef CUDIST_FORMAT_HDF5_HDF5_H
#define CUDIST_FORMAT_HDF5_HDF5_H

#include "src/format/format.h"

extern const struct format format_hdf5;

/* That of the library. */
struct phrase format_hdf5_version(void);

#endif
