/* One row of the benchmark on one rank: its data, its timing and the check of its result. */
#ifndef CUDIST_TRIAL_H
#define CUDIST_TRIAL_H

#include "src/backend/rig.h"
#include "src/core/box.h"

struct trial {
    const char *name;
    enum map_op map;
    enum reduction reduce; /* with no map either, only the baseline runs */
    axis_mask reduced;     /* of a square matrix; 0 for the whole array */
    enum baseline baseline;
};

/* The arrays repeat one block, so that the right answers are quick to find element by element. */
struct testbed {
    const struct rig_ops *ops;
    struct rig *rig;
    size_t bytes, block_bytes;
    enum dtype type;
    bool wide;
    struct buffer block[2], fetched;
};

struct timed {
    struct spread seconds;
    uint64_t bytes; /* read and written; 0 if it did not run */
};

/* Rounds `bytes` down to whole blocks. Close it after a failure too. */
bool testbed_open(struct testbed *bed, const struct rig_ops *ops, int threads, size_t bytes,
                  struct error *error);
void testbed_close(struct testbed *bed);

/* Normally distributed values, or with `wide` values of nearly every exponent. */
bool testbed_fill(struct testbed *bed, enum dtype type, bool wide, struct error *error);

/* Times the kernel and the baseline in turns, after a run of each that is not counted. */
bool trial_run(struct testbed *bed, const struct trial *trial, int repeats, struct timed *kernel,
               struct timed *baseline, struct error *error);

#endif
