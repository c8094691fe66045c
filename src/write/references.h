/* Copying the variables that attributes name: auxiliary coordinates, bounds, grid mappings,
 * measures of cells and the terms of formulas. */
#pragma once

#include "src/array/coordinate.h"
#include "src/write/copier.h"

/* Gives `to` those attributes, as far as the output then has what they name. With a null `from` the
 * attributes are those of the input itself, and `extra` are more coordinates to list. */
bool references_copy(const struct copier *copier, struct seen seen, const struct coordinate *from,
                     const char *extra, struct new_variable *to);
