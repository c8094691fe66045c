#include "src/reduce/window.h"

#include "src/core/memory.h"
#include "src/core/rounding.h"
#include "src/core/simd.h"
#include "src/reduce/estimate.h"

#include <stdlib.h>
#include <sys/param.h>

static bool takes_extremes(const struct window *window)
{
    return window->kind == WINDOW_MIN || window->kind == WINDOW_MAX;
}

size_t windows_column_bytes(const struct window *window)
{
    return 5 * sizeof(uint64_t) + (window_adds(window) ? sizeof(struct exact) : 0) +
           (1 + takes_extremes(window)) * window_length(window) * sizeof(uint64_t);
}

void windows_open(struct windows *windows, const struct window *window,
                  const struct encoding *encoding, size_t columns)
{
    const size_t held = window_length(window) * columns;
    *windows =
        (struct windows){*window,
                         *encoding,
                         columns,
                         0,
                         false,
                         allocate(held, sizeof *windows->ring),
                         takes_extremes(window) ? allocate(held, sizeof *windows->suffix) : NULL,
                         allocate(columns, sizeof *windows->count),
                         allocate(columns, sizeof *windows->prefix),
                         allocate(columns, sizeof *windows->high),
                         allocate(columns, sizeof *windows->low),
                         allocate(columns, sizeof(void *))};
    for (size_t i = 0; i < held; i++)
        windows->ring[i] = encoding_filler(encoding);
}

void windows_close(struct windows *windows)
{
    for (size_t i = 0; i < windows->columns; i++)
        free(windows->rest[i]);
    free(windows->rest);
    free(windows->low);
    free(windows->high);
    free(windows->prefix);
    free(windows->count);
    free(windows->suffix);
    free(windows->ring);
}

/* The sum of one column. */
struct column_sum {
    double high, low;
    struct exact *rest;
};

/* The sum of 2^64 values below this cannot overflow. */
static const double LARGE = 0x1p900;

/* A term that is not finite leaves as it came, by its count. */
static void add_to_rest(struct column_sum *column, double value, bool leaves)
{
    if (!column->rest)
        column->rest = allocate(1, sizeof *column->rest);
    if (is_finite(value))
        exact_add(column->rest, term_of_real(leaves ? -value : value));
    else
        column->rest->word[isnan(value) ? EXACT_NANS
                           : value > 0  ? EXACT_POSITIVE_INFS
                                        : EXACT_NEGATIVE_INFS] += leaves ? -1 : 1;
}

static void add_term(struct column_sum *column, double value, bool leaves)
{
    if (!(fabs(value) < LARGE)) {
        add_to_rest(column, value, leaves);
        return;
    }
    const double dropped = two_sum(&column->low, two_sum(&column->high, leaves ? -value : value));
    if (dropped != 0)
        add_to_rest(column, dropped, false);
}

/* Carries the rest, and frees it if nothing is left. Gives a bound on it, which is not finite if it
 * has such terms. */
static double bound_of_rest(struct column_sum *column)
{
    const int64_t *word = column->rest->word;
    int top = EXACT_WORDS - 1;
    exact_carry(column->rest);
    if (word[EXACT_NANS] || word[EXACT_POSITIVE_INFS] || word[EXACT_NEGATIVE_INFS])
        return INFINITY;
    while (top >= EXACT_FIRST_DIGIT && word[top] == 0)
        top--;
    if (top >= EXACT_FIRST_DIGIT)
        return ldexp(1, MAX(32 * (top + 1 - EXACT_FIRST_DIGIT) - EXACT_ORIGIN, -1000));
    free(column->rest);
    column->rest = NULL;
    return 0;
}

/* Also moves what it can of the rest back into the two doubles, so that one odd value does not slow
 * the whole column. */
static double round_exactly(struct column_sum *column, uint64_t divisor)
{
    static const struct encoding doubles = {.type = DTYPE_FLOAT64};
    add_to_rest(column, column->high, false);
    add_to_rest(column, column->low, false);
    const double result =
        double_of_bits(round_sum(DTYPE_FLOAT64, column->rest, &doubles, 1, divisor).bits);
    double *const part[2] = {&column->high, &column->low};
    for (int i = 0; i < 2; i++) {
        const double lead =
            double_of_bits(round_sum(DTYPE_FLOAT64, column->rest, &doubles, 1, 1).bits);
        *part[i] = fabs(lead) < LARGE ? lead : 0;
        add_to_rest(column, *part[i], true);
    }
    return result;
}

static double round_column(struct column_sum *column, uint64_t divisor)
{
    column->low = two_sum(&column->high, column->low);
    const struct running sum = {{column->high, column->low, 0},
                                column->rest ? bound_of_rest(column) : 0};
    const bool is_tiny = sum.level[0] != 0 && fabs(sum.level[0]) < 1 / LARGE;
    const double estimate = nearest_or_nan(divisor > 1 ? divided(sum, (double)divisor) : sum);
    return isnan(estimate) || is_tiny ? round_exactly(column, divisor) : estimate;
}

static uint64_t *ring_row(const struct windows *windows, uint64_t step)
{
    return windows->ring + step % window_length(&windows->window) * windows->columns;
}

enum { BLOCK = 256 };

/* A step of some columns, with 0 for the terms that are missing. */
struct sum_step {
    double enters[BLOCK], leaves[BLOCK], divisor[BLOCK];
    double high[BLOCK], low[BLOCK],
        result[BLOCK]; /* the last is NaN where doubles do not suffice */
};

/* The loops have no branches, so that they are vectorised. */
PORTABLE void step_in_doubles(const struct windows *windows, size_t first, size_t columns,
                              const uint64_t *restrict row, struct sum_step *restrict step)
{
    const uint64_t filler = encoding_filler(&windows->encoding),
                   min_count = windows->window.min_count;
    const bool nan_missing = windows->encoding.nan_missing,
               divides = windows->window.kind == WINDOW_MEAN;
    const uint64_t forgotten = window_is_cumulative(&windows->window) ? UINT64_MAX : 0;
    uint64_t *restrict ring = ring_row(windows, windows->steps) + first, *restrict count =
                                                                             windows->count + first;
    const double *restrict high = windows->high + first, *restrict low = windows->low + first;
    for (size_t i = 0; i < columns; i++) {
        const bool is_missing =
            (row[i] == filler) | (nan_missing & element_is_nan(DTYPE_FLOAT64, row[i]));
        const uint64_t enters = -(uint64_t)!is_missing, leaves = -(uint64_t)(ring[i] != filler),
                       kept = enters & ~forgotten;
        step->enters[i] = double_of_bits(row[i] & enters);
        step->leaves[i] = double_of_bits(ring[i] & leaves);
        count[i] += leaves - enters;
        ring[i] = (row[i] & kept) | (filler & ~kept);
    }
    for (size_t i = 0; i < columns; i++)
        step->divisor[i] = divides && count[i] >= min_count ? (double)(int32_t)count[i] : 1;
    for (size_t i = 0; i < columns; i++) {
        struct running sum = {{high[i], low[i], 0}, 0};
        running_add(SUM_LEVELS, &sum, 1, two_sum(&sum.level[0], -step->leaves[i]));
        running_add(SUM_LEVELS, &sum, 1, two_sum(&sum.level[0], step->enters[i]));
        sum = normalised(SUM_LEVELS, sum);
        const double size = fabs(sum.level[0]);
        const bool is_ordinary = (sum.lost == 0) & (fabs(step->leaves[i]) < LARGE) &
                                 (fabs(step->enters[i]) < LARGE) &
                                 ((size == 0) | (size > 1 / LARGE));
        step->high[i] = sum.level[0];
        step->low[i] = sum.level[1];
        step->result[i] = is_ordinary ? sum.level[0] + 0.0 : NAN;
    }
    for (size_t i = 0; divides && i < columns; i++) {
        const double mean = nearest_or_nan(
            divided((struct running){{step->high[i], step->low[i], 0}, 0}, step->divisor[i]));
        step->result[i] = step->result[i] == step->result[i] ? mean : NAN;
    }
}

TARGET_AVX2 static void step_with_avx2(const struct windows *windows, size_t first, size_t columns,
                                       const uint64_t *row, struct sum_step *step)
{
    step_in_doubles(windows, first, columns, row, step);
}

static void step_exactly(struct windows *windows, size_t column, struct sum_step *step, size_t i)
{
    struct column_sum sum = {windows->high[column], windows->low[column], windows->rest[column]};
    add_term(&sum, step->leaves[i], true);
    add_term(&sum, step->enters[i], false);
    step->result[i] = round_column(&sum, (uint64_t)step->divisor[i]);
    step->high[i] = sum.high;
    step->low[i] = sum.low;
    windows->rest[column] = sum.rest;
}

static void take_sum(struct windows *windows, uint64_t *row)
{
    const uint64_t filler = encoding_filler(&windows->encoding),
                   min_count = windows->window.min_count;
    struct sum_step step;
    bool collides = false;
    for (size_t first = 0; first < windows->columns; first += BLOCK) {
        const size_t columns = MIN(BLOCK, windows->columns - first);
        const uint64_t *count = windows->count + first;
        if (simd_level() >= SIMD_AVX2)
            step_with_avx2(windows, first, columns, row + first, &step);
        else
            step_in_doubles(windows, first, columns, row + first, &step);
        for (size_t i = 0; i < columns; i++) {
            if (windows->rest[first + i] || isnan(step.result[i])) {
                step_exactly(windows, first + i, &step, i);
                step.result[i] = double_of_bits(element_of_real(DTYPE_FLOAT64, step.result[i]));
            }
            collides |= count[i] >= min_count && bits_of_double(step.result[i]) == filler;
            row[first + i] = count[i] < min_count ? filler : bits_of_double(step.result[i]);
        }
        memcpy(windows->high + first, step.high, columns * sizeof *step.high);
        memcpy(windows->low + first, step.low, columns * sizeof *step.low);
    }
    windows->has_collided |= collides && !windows->encoding.nan_missing;
}

/* The greatest key is the extreme's. A NaN has the greatest of all, and what is missing the least.
 * `flip` is all ones for a minimum. */
PORTABLE uint64_t key_for(enum dtype type, uint64_t bits, uint64_t filler, uint64_t flip)
{
    const uint64_t key = element_is_nan(type, bits) ? UINT64_MAX : element_key(type, bits) ^ flip;
    return bits == filler ? 0 : key;
}

/* The method of van Herk, Gil and Werman. The axis is cut into blocks of the window's length, so
 * that a window is the end of one block and the start of the next. */
PORTABLE void take_extreme_as(enum dtype type, const struct windows *windows, void *restrict row)
{
    const uint64_t length = window_length(&windows->window), place = windows->steps % length,
                   filler = encoding_filler(&windows->encoding),
                   min_count = windows->window.min_count,
                   flip = windows->window.kind == WINDOW_MIN ? UINT64_MAX : 0;
    const bool nan_missing = windows->encoding.nan_missing;
    const size_t columns = windows->columns;
    uint64_t *ring = windows->ring, *restrict suffix = windows->suffix,
             *restrict count = windows->count, *restrict prefix = windows->prefix;
    for (size_t i = length * columns; place == 0 && i-- > columns;)
        suffix[i - columns] = MAX(key_for(type, ring[i], filler, flip), suffix[i]);
    for (size_t i = 0, at = place * columns; i < columns; i++, at++) {
        const uint64_t stored = element_load(type, row, i),
                       bits = nan_missing && element_is_nan(type, stored) ? filler : stored;
        count[i] += (uint64_t)(ring[at] == filler) - (bits == filler);
        prefix[i] = MAX(place > 0 ? prefix[i] : 0, key_for(type, bits, filler, flip));
        ring[at] = bits;
        const uint64_t extreme = element_of_key(type, MAX(prefix[i], suffix[at]) ^ flip);
        element_store(type, count[i] < min_count ? filler : extreme, row, i);
    }
}

static void take_extreme(const struct windows *windows, void *row)
{
    WITH_TYPE(windows->encoding.type, take_extreme_as(TYPE, windows, row))
}

static void take_shifted(struct windows *windows, void *row)
{
    const enum dtype type = windows->encoding.type;
    uint64_t *newest = ring_row(windows, windows->steps);
    const uint64_t *oldest = ring_row(windows, windows->steps + 1);
    for (size_t i = 0; i < windows->columns; i++) {
        newest[i] = element_load(type, row, i);
        element_store(type, oldest[i], row, i);
    }
}

/* A missing element ends a run, and stays missing. */
static void take_run(struct windows *windows, void *row, bool breaks_runs)
{
    const enum dtype type = windows->encoding.type;
    for (size_t i = 0; i < windows->columns; i++) {
        uint64_t *length = &windows->count[i];
        const uint64_t bits = element_load(type, row, i);
        *length = bits == 1 ? (breaks_runs ? 0 : *length) + 1 : 0;
        element_store(type, bits == 1 ? *length : bits, row, i);
    }
}

void windows_step(struct windows *windows, void *row, bool breaks_runs)
{
    if (window_adds(&windows->window))
        take_sum(windows, row);
    else if (takes_extremes(&windows->window))
        take_extreme(windows, row);
    else if (windows->window.kind == WINDOW_RUN_LENGTH)
        take_run(windows, row, breaks_runs);
    else if (windows->window.before > 0)
        take_shifted(windows, row);
    windows->steps++;
}
