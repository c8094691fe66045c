/* The attributes that say which elements are missing and how values are packed. */
#ifndef CUDIST_CONVENTIONS_H
#define CUDIST_CONVENTIONS_H

#include "src/storage/h5.h"

/* Completes an encoding that has only its type, from _Unsigned, _FillValue, missing_value,
 * scale_factor and add_offset. */
bool conventions_read(hid_t dataset, struct encoding *encoding, struct error *error);

#endif
