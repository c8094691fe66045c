/* Running one function on several threads, which share out its work among themselves. */
#pragma once

#include <stddef.h>

/* Returns when all have ended. The caller's thread is one of them, so one that cannot be started is
 * not missed. */
void run_on_threads(size_t threads, void *(*function)(void *), void *argument);
