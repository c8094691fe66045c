/* What a function along one axis computes. */
#pragma once

#include "kernels/common/portable.h"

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

PORTABLE uint64_t window_length(const struct window *window)
{
    return window->before + 1 + window->after;
}

/* These go back to the start of the axis, and have no steps before or after. */
PORTABLE bool window_is_cumulative(const struct window *window)
{
    return window->kind >= WINDOW_CUMULATIVE_SUM;
}

PORTABLE bool window_adds(const struct window *window)
{
    return window->kind == WINDOW_SUM || window->kind == WINDOW_MEAN ||
           window->kind == WINDOW_CUMULATIVE_SUM;
}

PORTABLE bool window_takes_extremes(const struct window *window)
{
    return window->kind == WINDOW_MIN || window->kind == WINDOW_MAX;
}
