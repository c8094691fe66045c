#include "src/reduce/window.h"

#include "src/core/simd.h"

#include <sys/param.h>

enum { COLUMN_WORDS = 6 };

size_t windows_column_bytes(const struct window *window)
{
    return (COLUMN_WORDS + (1 + window_takes_extremes(window)) * window_length(window)) *
               sizeof(uint64_t) +
           (window_adds(window) ? sizeof(struct exact) : 0);
}

static void *take_words(uint64_t **next, size_t count)
{
    *next += count;
    return *next - count;
}

size_t windows_begin(struct windows *windows, const struct window *window,
                     const struct encoding *encoding, size_t columns, void *memory)
{
    const size_t entries = window_length(window) * columns;
    uint64_t *next = memory;
    *windows = (struct windows){*window, encoding->type, encoding_filler(encoding),
                                encoding->nan_missing, .columns = columns};
    windows->ring = take_words(&next, entries);
    windows->suffix = take_words(&next, window_takes_extremes(window) ? entries : 0);
    windows->count = take_words(&next, columns);
    windows->prefix = take_words(&next, columns);
    windows->high = take_words(&next, columns);
    windows->low = take_words(&next, columns);
    windows->lost = take_words(&next, columns);
    windows->infinities = take_words(&next, columns);
    windows->has_collided = take_words(&next, 1);
    windows->rest = (struct exact *)next;
    return (size_t)((char *)next - (char *)memory);
}

/* The ring's first entry for the next step. */
static size_t first_entry(const struct windows *windows)
{
    return windows->steps % window_length(&windows->window) * windows->columns;
}

enum { BLOCK = 256 };

/* A step of some columns, with 0 for the terms that are missing. */
struct sum_step {
    double enters[BLOCK], leaves[BLOCK], divisor[BLOCK];
    double high[BLOCK], low[BLOCK],
        result[BLOCK]; /* the last is NaN where doubles do not suffice */
};

/* What window_sum_change gives for ordinary values. The loops have no branches, so that they are
 * vectorised. */
PORTABLE void step_in_doubles(const struct windows *windows, size_t first, size_t columns,
                              const uint64_t *restrict row, struct sum_step *restrict step)
{
    const uint64_t filler = windows->filler, min_count = windows->window.min_count;
    const bool nan_missing = windows->nan_missing, divides = windows->window.kind == WINDOW_MEAN;
    const uint64_t forgotten = window_is_cumulative(&windows->window) ? UINT64_MAX : 0;
    uint64_t *restrict ring = windows->ring + first_entry(windows) + first;
    uint64_t *restrict count = windows->count + first;
    const uint64_t *restrict infinities = windows->infinities + first;
    const double *restrict high = windows->high + first, *restrict low = windows->low + first,
                           *restrict lost = windows->lost + first;
    for (size_t i = 0; i < columns; i++) {
        const bool is_missing =
            (row[i] == filler) | (nan_missing & element_is_nan(DTYPE_FLOAT64, row[i]));
        const uint64_t enters = -(uint64_t)!is_missing, leaves = -(uint64_t)(ring[i] != 0);
        step->enters[i] = double_of_bits(row[i] & enters);
        step->leaves[i] = double_of_bits((ring[i] ^ filler) & leaves);
        count[i] += leaves - enters;
        ring[i] = (row[i] ^ filler) & enters & ~forgotten;
    }
    for (size_t i = 0; i < columns; i++)
        step->divisor[i] = divides && count[i] >= min_count ? (double)(int32_t)count[i] : 1;
    for (size_t i = 0; i < columns; i++) {
        struct running sum = running_of(high[i], low[i], lost[i]);
        running_add(SUM_LEVELS, &sum, 1, two_sum(&sum.level[0], -step->leaves[i]));
        running_add(SUM_LEVELS, &sum, 1, two_sum(&sum.level[0], step->enters[i]));
        sum = normalised(SUM_LEVELS, sum);
        const double size = fabs(sum.level[0]);
        const bool is_ordinary =
            (sum.lost == 0) & (infinities[i] == 0) & (fabs(step->leaves[i]) < LARGE_TERM) &
            (fabs(step->enters[i]) < LARGE_TERM) & ((size == 0) | (size > 1 / LARGE_TERM));
        step->high[i] = sum.level[0];
        step->low[i] = sum.level[1];
        step->result[i] = is_ordinary ? sum.level[0] + 0.0 : NAN;
    }
    for (size_t i = 0; divides && i < columns; i++) {
        const double mean =
            nearest_or_nan(divided(running_of(step->high[i], step->low[i], 0), step->divisor[i]));
        step->result[i] = step->result[i] == step->result[i] ? mean : NAN;
    }
}

TARGET_AVX2 static void step_with_avx2(const struct windows *windows, size_t first, size_t columns,
                                       const uint64_t *row, struct sum_step *step)
{
    step_in_doubles(windows, first, columns, row, step);
}

static void step_exactly(const struct windows *windows, size_t column, struct sum_step *step,
                         size_t i)
{
    struct window_sum sum = windows_load_sum(windows, column);
    step->result[i] = window_sum_change(
        &sum, &windows->rest[column],
        (struct window_change){step->enters[i], step->leaves[i], (uint64_t)step->divisor[i],
                               windows->steps, window_is_cumulative(&windows->window)});
    windows_store_sum(windows, column, sum);
    step->high[i] = sum.high;
    step->low[i] = sum.low;
}

static void take_sums(const struct windows *windows, uint64_t *restrict row)
{
    struct sum_step step;
    for (size_t first = 0; first < windows->columns; first += BLOCK) {
        const size_t columns = MIN(BLOCK, windows->columns - first);
        if (simd_level() >= SIMD_AVX2)
            step_with_avx2(windows, first, columns, row + first, &step);
        else
            step_in_doubles(windows, first, columns, row + first, &step);
        for (size_t i = 0; i < columns; i++) {
            if (isnan(step.result[i]))
                step_exactly(windows, first + i, &step, i);
            row[first + i] = windows_finish_sum(windows, windows->count[first + i], step.result[i]);
        }
        memcpy(windows->high + first, step.high, columns * sizeof *step.high);
        memcpy(windows->low + first, step.low, columns * sizeof *step.low);
    }
}

PORTABLE void take_extremes_as(enum dtype type, struct windows windows, void *restrict row)
{
    const size_t first = first_entry(&windows), columns = windows.columns;
    for (size_t at = window_length(&windows.window) * columns; first == 0 && at-- > columns;)
        windows_extend_suffix(type, &windows, at);
    for (size_t i = 0; i < columns; i++)
        element_store(type,
                      windows_take_extreme(type, &windows, first + i, &windows.count[i],
                                           &windows.prefix[i], element_load(type, row, i)),
                      row, i);
}

static void take_others(struct windows windows, void *restrict row, bool breaks_runs)
{
    const size_t first = first_entry(&windows);
    for (size_t i = 0; i < windows.columns; i++) {
        const uint64_t bits = element_load(windows.type, row, i);
        element_store(windows.type,
                      windows.window.kind == WINDOW_SHIFT
                          ? windows_take_shifted(&windows, first + i, bits)
                          : windows_take_run(&windows.count[i], breaks_runs, bits),
                      row, i);
    }
}

void windows_step(struct windows *windows, void *row, bool breaks_runs)
{
    if (window_adds(&windows->window))
        take_sums(windows, row);
    else if (!window_takes_extremes(&windows->window))
        take_others(*windows, row, breaks_runs);
    else
        WITH_TYPE(windows->type, take_extremes_as(TYPE, *windows, row))
    windows->steps++;
}
