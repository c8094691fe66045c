/* The memory of some columns' windows, and their steps on the CPU. */
#pragma once

#include "kernels/common/window_steps.h"

/* The most that windows take: so much for each column, and the constant once. */
size_t windows_column_bytes(const struct window *window);
enum { WINDOWS_FIXED_BYTES = 8 };

/* For the start of the axis, in the memory of either back end. The encoding has one marker at most.
 * Returns how many bytes at the start of `memory` the caller must set to zeros. */
size_t windows_begin(struct windows *windows, const struct window *window,
                     const struct encoding *encoding, size_t columns, void *memory);

/* Takes the next element of each column, and replaces it with the result for the step that lies
 * `after` steps earlier. Past the end of the axis, give missing elements. With `breaks_runs`, the
 * step does not follow on from the one before. */
void windows_step(struct windows *windows, void *row, bool breaks_runs);
