/* One row of the benchmark on one rank: its timing and the check of its result. */
#pragma once

#include "src/core/box.h"
#include "src/core/timing.h"
#include "src/study/testbed.h"

struct trial {
    const char *name;
    enum { FORMULA_NONE, FORMULA_ADD, FORMULA_SPEED } formula; /* a + b, or sqrt(a*a + b*b) */
    unsigned keeps;    /* with no formula either, only the baseline runs */
    axis_mask reduced; /* of a square matrix; 0 for the whole array */
    enum baseline baseline;
};

struct timed {
    struct spread seconds;
    uint64_t bytes; /* read and written; 0 if it did not run */
};

/* Times the kernel and the baseline in turns, after a run of each that is not counted. */
bool trial_run(struct testbed *bed, const struct trial *trial, int repeats, struct timed *kernel,
               struct timed *baseline, struct error *error);
