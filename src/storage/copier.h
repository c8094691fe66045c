/* Copying the variables that describe an input to an output, cut as the input is. */
#ifndef CUDIST_COPIER_H
#define CUDIST_COPIER_H

#include "src/storage/companion.h"
#include "src/storage/origin.h"

struct copier {
    const struct origin *origin;
    hid_t group;              /* of the output */
    struct text_list results; /* their names, which nothing else may take */
    hid_t scale[MAX_NDIM]; /* the output's dimension for each of the origin's axes, if it has one */
    axis_mask unlimited;   /* of those axes */
    struct error *error;
};

/* An input as the output sees it. */
struct seen {
    const struct input *input;
    const struct view *view;
};

bool copier_name_is_free(const struct copier *copier, const char *name);

/* An empty variable. `unlimited` is of its own axes. */
hid_t copier_create(const struct copier *copier, const char *name, hid_t type,
                    const struct box *shape, axis_mask unlimited);

/* Makes a variable a dimension, or with a negative one makes a dimension without values. */
bool copier_make_scale(const struct copier *copier, const char *name, uint64_t length,
                       bool unlimited, hid_t *scale);

/* Gives a variable's axis a dimension of that name and length, which is made if there is none. */
bool copier_attach_named(const struct copier *copier, hid_t variable, int position,
                         const char *name, uint64_t length);
bool copier_attach(const struct copier *copier, hid_t variable, int position, hid_t scale);

/* True for a dimension scale of this length. */
bool copier_is_dimension(hid_t object, uint64_t length);

/* Those that do not name other variables. `lost` has more to leave out, with blanks between. */
bool copier_copy_attributes(hid_t from, hid_t to, const char *lost);

/* What no longer holds of values that were converted. */
#define STORAGE_ATTRIBUTES                                                                         \
    "_FillValue missing_value scale_factor add_offset _Unsigned valid_min valid_max valid_range "  \
    "actual_range"

/* False if the variable lies along an axis that the output has lost, or is not all there. */
bool copier_can_copy(const struct copier *copier, struct seen seen,
                     const struct companion *variable);

/* Copies elements and attributes, and attaches the dimensions that exist. `parent` is null, or the
 * coordinate whose bounds it holds. The caller closes `*copy`. */
bool copier_copy(const struct copier *copier, struct seen seen, const struct companion *variable,
                 const struct companion *parent, const char *name, hid_t *copy);

/* Copies what the attributes of a variable name, and gives `to` those attributes as far as it has.
 * With a null `from` the variable is the input's own, and `extra` are more coordinates to list. */
bool copier_copy_named(const struct copier *copier, struct seen seen, const struct companion *from,
                       const char *extra, hid_t to);

#endif
