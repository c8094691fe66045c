/* --each: one job for each file of a series.
 *
 * The ranks share out the files, and each runs several jobs at a time, in lanes that divide its
 * threads and its memory. So the disk and the GPU have work while a job opens or syncs its files.
 * With fewer files than ranks, all ranks do each job together. */
#pragma once

#include "src/job/job.h"

/* Collective. Each output is published as soon as it is whole, and stays if a later one fails.
 * `all` gets the warnings and the sums of the measurements. Close it after a failure too. */
bool each_run(struct job *all, const struct request *request, const struct context *context,
              struct error *error);
