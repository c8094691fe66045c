/* Locks for threads of the host that add to the same cells. One guards a stripe of cells. It is
 * held for microseconds, less than it takes to wake a thread, so those that wait do not sleep. */
#ifndef CUDIST_LOCKS_H
#define CUDIST_LOCKS_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { STRIPE_CELLS = 2048, CELL_LOCKS = 512 };

/* Zeroed, it is free. Each has a cache line to itself. */
struct spin_lock {
    atomic_bool taken;
    char padding[63];
};

static inline bool spin_try_lock(struct spin_lock *lock)
{
    return !atomic_exchange_explicit(&lock->taken, true, memory_order_acquire);
}

static inline void spin_lock(struct spin_lock *lock)
{
    while (!spin_try_lock(lock))
        sched_yield();
}

static inline void spin_unlock(struct spin_lock *lock)
{
    atomic_store_explicit(&lock->taken, false, memory_order_release);
}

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

#endif
