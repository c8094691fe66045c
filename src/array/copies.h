/* Whether a variable that no axis joins is the same in every file of a series, as a grid's areas
 * are.
 */
#pragma once

#include "src/array/input.h"

struct odd_copy {
    size_t member; /* the first whose variable is not the first file's, or 0 if there is none */
    bool has_other_shape;
};

/* Collective. It reads the variable from every file that has it, and with `with_grid` the
 * coordinates of its axes too. With that, a file that has the first one's date is no copy either:
 * the two may be parts of one snapshot. */
bool copies_compare(const struct input *input, const struct team *team, bool with_grid,
                    struct odd_copy *odd, struct error *error);
