/* Where a dataset's chunks are, and fetching them as they are stored. */
#pragma once

#include "src/format/format.h"

extern const struct chunk_functions h5_chunks;
