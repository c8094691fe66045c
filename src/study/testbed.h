/* The arrays of `cudist bench`, which lie where a back end's kernels read them fastest, and the
 * timing of one run over them. */
#pragma once

#include "src/backend/backend.h"
#include "src/backend/computation.h"
#include "src/core/memory.h"

enum { ARRAY_FIRST, ARRAY_SECOND, ARRAY_MAPPED, ARRAY_COUNT };

/* The most that one upload or download moves. */
#define TRANSFER_BYTES (256 * MIB)

/* The arrays repeat one block, so that the right answers are quick to find element by element. */
struct testbed {
    const struct backend *backend;
    int parts; /* a device runs a kernel in one; on the CPU each thread takes an equal part */
    size_t bytes, block_bytes;
    enum dtype type;
    bool wide;
    struct buffer block[2]; /* on the host */

    /* In the back end's memory. */
    struct buffer array[ARRAY_COUNT], scratch, totals, sums;
    struct cells cells; /* in `sums`: one for each row of the largest square matrix */

    /* For a device. */
    struct buffer pinned;
    bool is_pinned;
    struct event *start, *stop;
};

/* Rounds `bytes` down to whole blocks. Close it after a failure too. */
bool testbed_open(struct testbed *bed, const struct backend *backend, int threads, size_t bytes,
                  struct error *error);
void testbed_close(struct testbed *bed);

/* Normally distributed values, or with `wide` values of nearly every exponent. */
bool testbed_fill(struct testbed *bed, enum dtype type, bool wide, struct error *error);

/* Copy at most a block to and from the back end's memory. */
bool testbed_put(struct testbed *bed, void *to, const void *from, size_t bytes,
                 struct error *error);
bool testbed_get(struct testbed *bed, void *to, const void *from, size_t bytes,
                 struct error *error);

/* The side of the largest square matrix that an array holds. */
size_t testbed_side(const struct testbed *bed, enum dtype type);

/* Each runs once over the first elements: those of the region, which has one axis, or `count`.
 * `axes` is null, or that of a matrix, whose sums are left in `cells`. */
bool testbed_time_computation(struct testbed *bed, const struct computation *computation,
                              const struct axes *axes, struct totals *totals, double *seconds,
                              struct error *error);
bool testbed_time_baseline(struct testbed *bed, enum baseline baseline, size_t count, double *value,
                           double *seconds, struct error *error);

/* Runs `function` on so many threads, whose arguments lie `argument_bytes` apart. */
bool testbed_time_threads(int count, void *(*function)(void *), void *arguments,
                          size_t argument_bytes, double *seconds, struct error *error);
