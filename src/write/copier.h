/* Copying the variables that describe an input to an output, cut as the input is. Functions that
 * give a variable give null after a failure. */
#pragma once

#include "src/array/coordinate.h"
#include "src/core/box.h"
#include "src/format/hdf5/new_file.h"
#include "src/write/provenance.h"

struct copier {
    const struct provenance *provenance;
    struct new_variable *group;         /* of the output */
    struct new_variable *const *result; /* of this stage, which lie in that group */
    int results;
    struct new_variable
        *dimension[MAX_NDIM]; /* the output's for each of the provenance's axes, or null */
    axis_mask unlimited;      /* of those axes */
    struct error *error;
};

/* An input as the output sees it. */
struct seen {
    const struct input *input;
    const struct view *view;
};

/* These are about a name in the group. The first gives null if nothing has it yet. */
struct new_variable *copier_find(const struct copier *copier, const char *name);
bool copier_is_result(const struct copier *copier, const char *name);
bool copier_name_is_free(const struct copier *copier, const char *name);

/* The dimension of that name, if it has this length. */
struct new_variable *copier_find_dimension(const struct copier *copier, const char *name,
                                           uint64_t length);

/* An empty variable, with the type and the shape of the layout. `unlimited` is of its own axes. */
struct new_variable *copier_create(const struct copier *copier, const char *name,
                                   struct layout layout, axis_mask unlimited);

/* A dimension without a coordinate. */
struct new_variable *copier_create_bare(const struct copier *copier, const char *name,
                                        uint64_t length, bool unlimited);

/* Gives a variable's axis a dimension of that name, which is made if there is none of its length.
 */
bool copier_attach_named(const struct copier *copier, struct new_variable *variable, int axis,
                         const char *name);

/* Those that do not name other variables. `lost` has more to leave out, with blanks between. */
bool copier_copy_attributes(struct variable *from, struct new_variable *to, const char *lost,
                            struct error *error);

/* False if the variable lies along an axis that the output has lost, or is not all there. */
bool copier_can_copy(const struct copier *copier, struct seen seen,
                     const struct coordinate *variable);

/* Copies elements and attributes, and attaches the dimensions that exist. `parent` is null, or the
 * coordinate whose bounds it holds. */
struct new_variable *copier_copy(const struct copier *copier, struct seen seen,
                                 const struct coordinate *variable, const struct coordinate *parent,
                                 const char *name);
