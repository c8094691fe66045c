/* HDF5's types, as layouts and as values. */
#pragma once

#include "src/core/error.h"
#include "src/format/format.h"
#include "src/format/layout.h"
#include "src/format/values.h"

#include <hdf5.h>

/* Sets what a layout says of its elements. */
void h5_describe_type(hid_t stored, struct layout *layout);

/* A text that two types share only if they are the same. The caller frees it. */
char *h5_type_definition(hid_t type);

/* The type of a variable's elements, or of its field. The caller closes it. */
hid_t h5_stored_type(const struct variable *variable);

/* The type that has H5Dread give the variable, or only its field, as `element`. It takes that over,
 * and the caller closes the result. */
hid_t h5_memory_type(const struct variable *variable, hid_t element);

/* Takes `count` values that the library has read for `owner`, `stride` bytes apart. */
bool h5_take_values(struct variable *owner, hid_t type, const char *data, size_t stride,
                    uint64_t count, struct values *values, struct error *error);

/* Whether it holds lists or strings of any length, or references. */
bool h5_has_pointers(hid_t type);
