/* The values of a coordinate in one file, read on the main thread. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/core/text.h"
#include "src/format/format.h"

/* The type whose precision its numbers have. */
enum dtype decoded_type(struct variable *variable);

/* Unpacked, with NaN for missing ones. A long double holds every 64-bit integer and every double.
 */
bool decode_numbers(struct variable *variable, const struct box *box, long double *values,
                    struct error *error);

/* Labels, such as the names of seasons or stations, are strings of any or of a fixed length. Where
 * a format has no strings, they are rows of characters. */
static inline bool labels_are_rows(const struct variable *variable)
{
    return variable->layout.shape.ndim == 2 && !variable->layout.numeric;
}

/* The shape of the values that a variable has as `shape`. Rows of characters have one axis. */
struct box decoded_shape(const struct variable *variable, const struct box *shape);

/* Adds `count` labels to the list, without the blanks that pad them. */
bool decode_labels(struct variable *variable, uint64_t first, uint64_t count,
                   struct text_list *labels, struct error *error);
