/* Lends cudist's codecs to libhdf5, so that what it reads needs no plugin either. */
#ifndef CUDIST_FORMAT_HDF5_FILTERS_H
#define CUDIST_FORMAT_HDF5_FILTERS_H

#include "src/format/layout.h"

void h5_filters_register(void);

/* Before each H5Dread, and under the library's lock, they must be told whose chunks to expect. */
void h5_filters_expect(const struct layout *layout);

#endif
