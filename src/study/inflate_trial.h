/* The benchmark's row for decoding gzip chunks on a device, beside libdeflate on the rank's cores.
 */
#pragma once

#include "src/study/trial.h"

/* As trial_run, on the testbed's first block as a shuffled chunk. It overwrites the arrays. Without
 * a device nothing runs. */
bool inflate_trial_run(struct testbed *bed, int threads, int repeats, struct timed *kernel,
                       struct timed *baseline, struct error *error);
