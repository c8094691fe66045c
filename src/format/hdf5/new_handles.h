/* The library's side of new_file.h, for the other modules of this folder. */
#pragma once

#include "src/format/hdf5/new_file.h"

#include <hdf5.h>

/* Opens it if need be. The file closes it. */
hid_t new_variable_handle(struct new_variable *variable);

/* A list of creation properties for a class of objects. The caller closes it. */
hid_t new_creation_list(hid_t class);

/* What new_variable_create takes of a layout, apart from its type. The caller closes them. */
hid_t new_space_for(const struct layout *layout);
hid_t new_creation_for(const struct layout *layout, bool has_fixed_place);

/* Takes over the three identifiers. Null after a failure. */
struct new_variable *new_variable_from(struct new_file *file, const char *path, hid_t type,
                                       hid_t space, hid_t creation, struct error *error);

/* The values have the attribute's own type. */
bool new_attribute_put(struct new_variable *variable, const char *name, hid_t type, hid_t space,
                       const void *values, struct error *error);
