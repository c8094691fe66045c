/* What a virtual dataset says of where its elements are. cudist follows the mappings itself, since
 * libhdf5 gives fill values, or a smaller shape, for any source that it fails to open. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/format/format.h"
#include "src/format/mapping.h"

/* Lists the mappings that select anything, in order: a later one covers an earlier one. One without
 * limit is cut to what its sources hold, and the dataset's shape is set to match. Free the list
 * after a failure too. */
bool mappings_list(struct variable *virtual, struct mappings *mappings, struct error *error);
void mappings_free(struct mappings *mappings);

/* The element, as `type`, that stands where no mapping lies. */
uint64_t virtual_fill(const struct variable *virtual, enum dtype type);

/* Gives `in_source` the shape of its source, and `*bounds` the smallest box around it. Fails if the
 * source lacks what the mapping selects. */
bool mapping_fit(struct mapping *mapping, const struct box *source_shape, struct box *bounds,
                 struct error *error);
