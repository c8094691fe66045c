/* Most builds of libhdf5 are not thread-safe, and neither are files and variables. While workers
 * run, whoever opens, asks or closes one holds this lock. A thread that holds it may take it again.
 */
#pragma once

void formats_lock(void);
void formats_unlock(void);
