/* An array that lies in a device's memory, and copies of its parts within that memory. Each copy is
 * queued, and has at most MAX_LAUNCH_ELEMENTS. */
#pragma once

#include "src/backend/backend.h"
#include "src/core/view.h"

struct device_array {
    void *data;
    struct box box; /* that it holds, in row-major order; no side exceeds UINT32_MAX */
    size_t item_bytes;
};

/* Where what a box of a view's target sees lies in one piece, aligned for a kernel's loads. Null if
 * it does not. */
void *device_array_find(const struct device_array *array, const struct view *view,
                        const struct box *box);

/* As view_gather does. */
bool device_array_gather(const struct backend *backend, enum queue queue,
                         const struct device_array *from, const struct view *view,
                         const struct box *box, void *to, struct error *error);

/* As box_copy does. */
bool device_array_copy(const struct backend *backend, enum queue queue, const struct box *part,
                       const struct device_array *from, const struct device_array *to,
                       struct error *error);
