/* What attributes say of a dataset's elements: which are missing, and how values are packed.
 * docs/files.md has the rules. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/core/error.h"
#include "src/format/attribute.h"
#include "src/format/format.h"

/* The attributes that say how values are stored, rather than what they are. */
#define ENCODING_ATTRIBUTES "_FillValue missing_value scale_factor add_offset _Unsigned"
#define VALID_RANGE_ATTRIBUTES "valid_range valid_min valid_max"

/* What no longer holds of values that were converted. */
#define STORAGE_ATTRIBUTES ENCODING_ATTRIBUTES " " VALID_RANGE_ATTRIBUTES " actual_range"

/* Completes an encoding that has only its type. */
bool conventions_read(struct variable *variable, struct encoding *encoding, struct error *error);

/* What --missing gives. */
struct user_markers {
    struct attribute_numbers numbers;
    unsigned have_points; /* a bit for each that was not written as a whole number */
};

/* Adds them. `*met` gets a bit for each that an element can equal. */
bool conventions_add_markers(struct encoding *encoding, const struct user_markers *markers,
                             unsigned *met, struct error *error);

/* What lies outside is missing. The bounds may be infinite. */
struct valid_range {
    long double lowest, highest;
    bool of_flags; /* the variable has `flag_masks`, whose sums its range often leaves out */
};

static inline struct valid_range valid_range_of_all(void)
{
    return (struct valid_range){-INFINITY, INFINITY, false};
}

static inline struct valid_range valid_range_within(struct valid_range a, struct valid_range b)
{
    return (struct valid_range){fmaxl(a.lowest, b.lowest), fminl(a.highest, b.highest),
                                a.of_flags || b.of_flags};
}

/* Both give a range of stored elements: the first from valid_min, valid_max and valid_range, and
 * the second from a range of unpacked values. */
struct valid_range conventions_valid_range(struct variable *variable,
                                           const struct encoding *encoding);
struct valid_range conventions_pack_range(struct valid_range values,
                                          const struct encoding *encoding);

/* Corrects the shape of a dataset that stands for an empty array. */
void conventions_shape(struct variable *variable, struct box *shape);

/* Adds the markers and packing of a source, whose elements are of type `stored`, to those of the
 * array that they are converted to. Fails if they contradict the array's or do not survive that. */
bool conventions_inherit(struct encoding *array, const struct encoding *source, enum dtype stored,
                         struct error *error);

/* True for the booleans of h5py and PyTables, and for bytes that xarray has marked as such. */
bool conventions_has_truths(struct variable *variable);

bool conventions_pack_alike(const struct encoding *a, const struct encoding *b);

/* An element that counts as missing. If there is none, an unlikely one is made a marker. */
uint64_t conventions_ensure_marker(struct encoding *encoding);
