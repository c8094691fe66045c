/* Where a dataset's chunks are, and fetching them as they are stored. */
#ifndef CUDIST_FORMAT_HDF5_CHUNKS_H
#define CUDIST_FORMAT_HDF5_CHUNKS_H

#include "src/format/format.h"

extern const struct chunk_functions h5_chunks;

#endif
