/* A copy between two arrays in a device's memory, each with strides of its own. */
#pragma once

#include "kernels/common/portable.h"

/* They must fit in the 4 KiB of a kernel's parameters. */
enum { MAX_COPIED_AXES = 32, MAX_LISTED_INDICES = 768, NOT_LISTED = -1 };

/* Strides are in elements. The source's index is the position itself, or is listed for it. */
struct copied_axis {
    uint32_t size;
    int32_t list; /* where its indices start, or NOT_LISTED */
    int64_t from_stride, to_stride;
};

struct strided_copy {
    const void *from;
    void *to;
    uint32_t item_bytes, count;
    int axes; /* at least one, from the innermost on */
    struct copied_axis axis[MAX_COPIED_AXES];
    uint32_t index[MAX_LISTED_INDICES];
};

/* Where an element is in each array. So many from it on lie evenly, by the innermost axis's
 * strides.
 */
struct copied_run {
    int64_t from, to;
    uint32_t length;
};

PORTABLE struct copied_run strided_copy_run(const struct strided_copy *copy, uint32_t element)
{
    struct copied_run run = {0, 0, 1};
    for (int d = 0; d < copy->axes; d++) {
        const struct copied_axis axis = copy->axis[d];
        const uint32_t position = element % axis.size;
        if (d == 0 && axis.list == NOT_LISTED)
            run.length = axis.size - position;
        run.from += axis.from_stride *
                    (axis.list == NOT_LISTED ? position : copy->index[axis.list + position]);
        run.to += axis.to_stride * position;
        element /= axis.size;
    }
    return run;
}
