/* Lends cudist's codecs to libhdf5, so that what it reads needs no plugin either. */
#pragma once

#include "src/format/layout.h"

void h5_filters_register(void);

/* Before each H5Dread, and under the library's lock, they must be told whose chunks to expect. */
void h5_filters_expect(const struct layout *layout);
