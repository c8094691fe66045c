/* The benchmark's rows for decoding and encoding gzip chunks on a device, beside libdeflate on the
 * rank's cores. */
#pragma once

#include "src/study/trial.h"

/* As trial_run, on a chunk that is made from the testbed's first block. It overwrites the arrays.
 * Without a device nothing runs. */
bool gzip_trial_run(struct testbed *bed, bool encodes, int threads, int repeats,
                    struct timed *kernel, struct timed *baseline, struct error *error);
