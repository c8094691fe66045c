/* Lends cudist's codecs to libhdf5, so that what it reads needs no plugin either. */
#pragma once

#include "src/format/layout.h"

/* All of them, for good. */
void h5_filters_register(void);

/* In another's process, a filter is lent only where the library has none of that number, and until
 * the second of these is called. */
void h5_filters_lend(const struct layout *layout);
void h5_filters_take_back(void);

/* Before each H5Dread, and under the library's lock, they must be told whose chunks to expect. */
void h5_filters_expect(const struct layout *layout);
