/* Locks for threads of the host that add to the same cells. One guards a stripe of cells. */
#pragma once

#include "src/core/spin_lock.h"

#include <stddef.h>

enum { STRIPE_CELLS = 2048, CELL_LOCKS = 512 };

struct cell_locks {
    struct spin_lock stripe[CELL_LOCKS];
};

/* Locks the stripe that holds `cell`, and returns how many of the `count` cells from there on lie
 * in it. Null locks do nothing. */
static inline size_t cells_lock(struct cell_locks *locks, size_t cell, size_t count)
{
    size_t left = STRIPE_CELLS - cell % STRIPE_CELLS;
    if (!locks)
        return count;
    spin_lock(&locks->stripe[cell / STRIPE_CELLS % CELL_LOCKS]);
    return left < count ? left : count;
}

static inline void cells_unlock(struct cell_locks *locks, size_t cell)
{
    if (locks)
        spin_unlock(&locks->stripe[cell / STRIPE_CELLS % CELL_LOCKS]);
}
