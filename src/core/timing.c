#include "src/core/timing.h"

#include <stdlib.h>
#include <time.h>

#ifdef HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop() (void)0
#endif

const char *const phase_names[PHASE_COUNT] = {"read",   "decode", "copy",   "kernel",
                                              "encode", "write",  "combine"};

double timing_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void timing_sleep(double seconds)
{
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)(1e9 * (seconds - (double)span.tv_sec));
    nanosleep(&span, NULL);
}

static _Thread_local double phase_started;

struct timespec timing_deadline(double seconds)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += (long)(1e9 * seconds);
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return until;
}

void phase_begin(enum phase phase)
{
    nvtxRangePushA(phase_names[phase]);
    phase_started = timing_now();
}

void phase_end(struct phases *phases, enum phase phase)
{
    phases->seconds[phase] += timing_now() - phase_started;
    nvtxRangePop();
}

static int compare_samples(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

struct spread timing_spread(double *samples, int count)
{
    qsort(samples, count, sizeof *samples, compare_samples);
    return (struct spread){samples[0], (samples[(count - 1) / 2] + samples[count / 2]) / 2,
                           samples[count - 1]};
}
