/* A lock whose waiters yield their core but do not sleep. It suits work that takes less time than
 * waking a thread, and calls to a device's driver, which must follow each other without gaps. */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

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
