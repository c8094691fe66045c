/* What stays in a device's memory for a whole job: the program, the arrays that are held, and the
 * table of a sparse map. */
#pragma once

#include "src/backend/backend.h"
#include "src/backend/computation.h"

struct residence {
    const struct backend *backend;
    struct buffer memory;
    struct addresses addresses; /* has only those */
    struct device_array held[MAX_ARRAYS];
};

/* The memory that it takes there. */
size_t residence_bytes(const struct computation *computation);

/* Copies them, and waits until that is done. It does nothing for the CPU. Close it after a failure
 * too. */
bool residence_open(struct residence *residence, const struct backend *backend,
                    const struct computation *computation, struct error *error);
void residence_close(struct residence *residence);
