/* Reading a dataset through H5Dread. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/format/format.h"
#include "src/format/values.h"

#include <hdf5.h>

/* These two are members of `struct format`. */
bool h5_read_box(const struct variable *variable, enum dtype type, const struct box *box,
                 const struct box *outer, void *data, struct error *error);
bool h5_read_values(struct variable *variable, const struct box *box, struct values *values,
                    struct error *error);

/* Reads any selection. Hold the library's lock. */
bool h5_read_selection(const struct variable *variable, enum dtype type, hid_t in_file,
                       hid_t in_memory, void *data, struct error *error);
