/* How a dataset is stored. */
#pragma once

#include "src/core/error.h"
#include "src/format/format.h"

/* Sets the variable's `layout`, `fields` and `definition`. A virtual dataset without limit gets the
 * shape that it was stored with; see mappings_list. */
bool h5_read_layout(struct variable *variable, struct error *error);
