#include "src/reduce/window.h"

#include "src/core/memory.h"
#include "src/core/rounding.h"
#include "src/reduce/estimate.h"

#include <stdlib.h>
#include <sys/param.h>

/* A sum is exactly high + low + rest. Ordinary values leave no rest. */
struct window_column {
    double high, low;
    struct exact *rest; /* or null; it also counts the terms that are not finite */
    uint64_t count;     /* of the values in the window, or of the steps of a run */
    uint64_t prefix;    /* for extremes; see take_extreme */
};

static bool takes_extremes(const struct window *window)
{
    return window->kind == WINDOW_MIN || window->kind == WINDOW_MAX;
}

size_t windows_column_bytes(const struct window *window)
{
    return sizeof(struct window_column) + (window_adds(window) ? sizeof(struct exact) : 0) +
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
                         allocate(held, sizeof *windows->ring),
                         takes_extremes(window) ? allocate(held, sizeof *windows->suffix) : NULL,
                         allocate(columns, sizeof *windows->column)};
    for (size_t i = 0; i < held; i++)
        windows->ring[i] = encoding_filler(encoding);
}

void windows_close(struct windows *windows)
{
    for (size_t i = 0; i < windows->columns; i++)
        free(windows->column[i].rest);
    free(windows->column);
    free(windows->suffix);
    free(windows->ring);
}

/* The sum of 2^64 values below this cannot overflow. */
static const double LARGE = 0x1p900;

/* A term that is not finite leaves as it came, by its count. */
static void add_to_rest(struct window_column *column, double value, bool leaves)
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

static inline void add_term(struct window_column *column, double value, bool leaves)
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
static double bound_of_rest(struct window_column *column)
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
static double round_exactly(struct window_column *column, uint64_t divisor)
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

static inline double round_column(struct window_column *column, uint64_t divisor)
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

static void take_sum(struct windows *windows, uint64_t *row)
{
    const struct window window = windows->window;
    const struct encoding encoding = windows->encoding;
    const uint64_t filler = encoding_filler(&encoding);
    uint64_t *leaving = window_is_cumulative(&window) ? NULL : ring_row(windows, windows->steps);
    for (size_t i = 0; i < windows->columns; i++) {
        struct window_column *column = &windows->column[i];
        const uint64_t bits = element_is_missing(&encoding, row[i]) ? filler : row[i];
        if (leaving && leaving[i] != filler) {
            add_term(column, double_of_bits(leaving[i]), true);
            column->count--;
        }
        if (bits != filler) {
            add_term(column, double_of_bits(bits), false);
            column->count++;
        }
        if (leaving)
            leaving[i] = bits;
        row[i] = column->count < window.min_count
                     ? filler
                     : element_of_real(
                           DTYPE_FLOAT64,
                           round_column(column, window.kind == WINDOW_MEAN ? column->count : 1));
    }
}

/* The greatest key is the extreme's. A NaN has the greatest of all, and what is missing the least.
 */
static inline uint64_t key_for(const struct windows *windows, uint64_t bits)
{
    const enum dtype type = windows->encoding.type;
    if (element_is_missing(&windows->encoding, bits))
        return 0;
    return element_is_nan(type, bits)           ? UINT64_MAX
           : windows->window.kind == WINDOW_MAX ? element_key(type, bits)
                                                : ~element_key(type, bits);
}

/* The method of van Herk, Gil and Werman. The axis is cut into blocks of the window's length, so
 * that a window is the end of one block and the start of the next. */
static void take_extreme(struct windows *windows, void *row)
{
    const struct encoding *encoding = &windows->encoding;
    const uint64_t length = window_length(&windows->window), place = windows->steps % length;
    const size_t columns = windows->columns;
    uint64_t *leaving = ring_row(windows, windows->steps);
    for (size_t i = length * columns; place == 0 && i-- > columns;)
        windows->suffix[i - columns] = MAX(key_for(windows, windows->ring[i]), windows->suffix[i]);
    for (size_t i = 0; i < columns; i++) {
        struct window_column *column = &windows->column[i];
        const uint64_t bits = element_load(encoding->type, row, i);
        column->count += element_is_missing(encoding, leaving[i]);
        column->count -= element_is_missing(encoding, bits);
        column->prefix = MAX(place > 0 ? column->prefix : 0, key_for(windows, bits));
        leaving[i] = bits;
        const uint64_t key = MAX(column->prefix, windows->suffix[place * columns + i]);
        element_store(
            encoding->type,
            column->count < windows->window.min_count
                ? encoding_filler(encoding)
                : element_of_key(encoding->type, windows->window.kind == WINDOW_MAX ? key : ~key),
            row, i);
    }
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
        uint64_t *length = &windows->column[i].count;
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
