/* What attributes say of a dataset's elements: which are missing, and how values are packed.
 * docs/files.md has the rules. */
#ifndef CUDIST_CONVENTIONS_H
#define CUDIST_CONVENTIONS_H

#include "src/storage/h5.h"

/* Completes an encoding that has only its type. */
bool conventions_read(hid_t dataset, struct encoding *encoding, struct error *error);

/* Corrects the shape of a dataset that stands for an empty array. */
void conventions_shape(hid_t dataset, struct box *shape);

/* Adds the markers and packing of a source, whose elements are of type `stored`, to those of the
 * array that they are converted to. Fails if they contradict the array's or do not survive that. */
bool conventions_inherit(struct encoding *array, const struct encoding *source, enum dtype stored,
                         struct error *error);

bool conventions_equal(const struct encoding *a, const struct encoding *b);

/* An element that counts as missing. If there is none, an unlikely one is made a marker. */
uint64_t conventions_ensure_marker(struct encoding *encoding);

#endif
