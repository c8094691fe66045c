/* What attributes say of a dataset's elements: which are missing, and how values are packed.
 * docs/files.md has the rules. */
#ifndef CUDIST_CONVENTIONS_H
#define CUDIST_CONVENTIONS_H

#include "src/storage/attribute.h"

/* Completes an encoding that has only its type. */
bool conventions_read(hid_t dataset, struct encoding *encoding, struct error *error);

/* Adds a marker that the user gave. */
bool conventions_add_marker(struct encoding *encoding, long double value, struct error *error);

/* From valid_min, valid_max and valid_range. Without them the bounds are infinite. */
struct valid_range {
    long double lowest, highest;
    bool unpacked; /* it is of values, and not of packed elements */
    bool single;   /* it was stated in float32 */
};

struct valid_range conventions_valid_range(hid_t dataset, const struct encoding *encoding);

/* Corrects the shape of a dataset that stands for an empty array. */
void conventions_shape(hid_t dataset, struct box *shape);

/* Adds the markers and packing of a source, whose elements are of type `stored`, to those of the
 * array that they are converted to. Fails if they contradict the array's or do not survive that. */
bool conventions_inherit(struct encoding *array, const struct encoding *source, enum dtype stored,
                         struct error *error);

bool conventions_pack_alike(const struct encoding *a, const struct encoding *b);

/* An element that counts as missing. If there is none, an unlikely one is made a marker. */
uint64_t conventions_ensure_marker(struct encoding *encoding);

#endif
