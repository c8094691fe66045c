/* Functions along one axis, for columns of elements that are taken step by step. The work for a
 * step does not depend on the window's length. */
#pragma once

#include "kernels/common/element.h"
#include "kernels/common/exact.h"

enum window_kind {
    WINDOW_NONE,
    WINDOW_SHIFT, /* the element that is `before` steps earlier, or `after` steps later */
    WINDOW_SUM,
    WINDOW_MEAN,
    WINDOW_MIN,
    WINDOW_MAX,
    WINDOW_CUMULATIVE_SUM,
    WINDOW_RUN_LENGTH,
};

enum { MAX_WINDOW = 1 << 24 };

struct window {
    enum window_kind kind;
    uint64_t before, after; /* the steps that it has on each side of its element */
    uint64_t min_count;     /* a result from fewer values is missing */
};

static inline uint64_t window_length(const struct window *window)
{
    return window->before + 1 + window->after;
}

/* These go back to the start of the axis, and have no steps before or after. */
static inline bool window_is_cumulative(const struct window *window)
{
    return window->kind >= WINDOW_CUMULATIVE_SUM;
}

static inline bool window_adds(const struct window *window)
{
    return window->kind == WINDOW_SUM || window->kind == WINDOW_MEAN ||
           window->kind == WINDOW_CUMULATIVE_SUM;
}

/* The windows of some columns. Values and results have one encoding, which has one marker at most,
 * and is float64's for a window that adds. */
struct windows {
    struct window window;
    struct encoding encoding;
    size_t columns;
    uint64_t steps;    /* that have been taken */
    bool has_collided; /* a sum has come out as the number that marks missing ones */

    uint64_t *ring;   /* the elements in the window, as a row for each step */
    uint64_t *suffix; /* for extremes: rows of keys */

    /* For each column. */
    uint64_t *count;  /* of the values in the window, or of the steps of a run */
    uint64_t *prefix; /* for extremes: a key */

    /* A sum is exactly high + low + rest. Ordinary values leave no rest, which is then null. It
     * also counts the terms that are not finite. */
    double *high, *low;
    struct exact **rest;
};

/* The most that one column takes. */
size_t windows_column_bytes(const struct window *window);

/* Starts at the beginning of the axis. */
void windows_open(struct windows *windows, const struct window *window,
                  const struct encoding *encoding, size_t columns);
void windows_close(struct windows *windows);

/* Takes the next element of each column, and replaces it with the result for the step that lies
 * `after` steps earlier. Past the end of the axis, give missing elements. With `breaks_runs`, the
 * step does not follow on from the one before. */
void windows_step(struct windows *windows, void *row, bool breaks_runs);
