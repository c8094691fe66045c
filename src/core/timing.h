/* Clocks, and the phases into which a job's time is broken. */
#pragma once

#include <time.h>

enum phase {
    PHASE_READ,
    PHASE_DECODE,
    PHASE_COPY,
    PHASE_KERNEL,
    PHASE_ENCODE,
    PHASE_WRITE,
    PHASE_COMBINE,
    PHASE_COUNT,
};

extern const char *const phase_names[PHASE_COUNT];

struct phases {
    double seconds[PHASE_COUNT];
};

/* Seconds on a monotonic clock. */
double timing_now(void);

void timing_sleep(double seconds);

/* For pthread_cond_timedwait: this many seconds from now. */
struct timespec timing_deadline(double seconds);

/* These two bracket a phase on one thread, without nesting. They also mark it as an NVTX range for
 * profilers. */
void phase_begin(enum phase phase);
void phase_end(struct phases *phases, enum phase phase);

struct spread {
    double min, median, max;
};

/* Sorts the samples, of which there is at least one. */
struct spread timing_spread(double *samples, int count);
