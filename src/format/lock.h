/* Most builds of libhdf5 are not thread-safe, and neither are files and variables. While workers
 * run, whoever opens, asks or closes one holds this lock. A thread that holds it may take it again.
 */
#pragma once

void formats_lock(void);
void formats_unlock(void);

/* Where several jobs run at a time, each holds the lock for all that it does. It calls these two
 * around anything that it waits for. They do nothing for a thread that does not hold the lock. */
int formats_let_go(void);
void formats_take_back(int times);
