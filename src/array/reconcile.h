/* One encoding for an input whose parts may each have their own. */
#pragma once

#include "src/array/input.h"

/* Completes the encodings of a surveyed input and its valid range with the user's options, and with
 * a marker for what was never written if it `has_holes`. `input->encoding` comes as that of its own
 * dataset. */
bool reconcile_encodings(struct input *input, bool has_holes, struct error *error);

/* Converts a part's elements to the input's encoding. Fails if that would change a value. */
bool reconcile_elements(const struct encoding *from, const void *elements, size_t count,
                        const struct encoding *to, void *converted, struct error *error);
