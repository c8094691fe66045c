/* What is to be computed from the elements, and the exact totals that come of it. */
#pragma once

#include "kernels/common/exact.h"

/* Keeps a kernel's terms within the spare bits of an exact sum, and its indices within 32 bits. */
#define MAX_LAUNCH_ELEMENTS (UINT64_C(1) << 30)

/* What a reduction accumulates, beside the number of missing elements. */
enum keep {
    KEEP_SUM = 1,
    KEEP_PRODUCTS = 2, /* of two inputs, or the squares of one */
    KEEP_LOWEST = 4,
    KEEP_HIGHEST = 8,
    KEEP_NANS = 16,
    KEEP_EXTREMES = KEEP_LOWEST | KEEP_HIGHEST,
    KEEP_ALL = 31,

    /* Only cells take these, which say what the second input is. */
    KEEP_WEIGHTS = 32,          /* the weights, whose sum KEEP_SUM then is */
    KEEP_WEIGHTED_SQUARES = 64, /* the same, and the weight times the square is kept too */
    KEEP_HALVES = 128,   /* what must be added to the first, for the exact value; see below */
    KEEP_INDEX = 256,    /* the step's index, which is kept with the highest key */
    KEEP_REVERSED = 512, /* with that: keys are complemented, so that the lowest wins */
    KEEP_ANY = 1023,
    KEEP_WEIGHTED_MEAN = KEEP_SUM | KEEP_PRODUCTS | KEEP_WEIGHTS,

    /* These have kernels of their own, and a header each. */
    KEEP_POSITIONS = 1024,
    KEEP_DIFFERENCES = 2048,
    KEEP_COUNTERS = 4096,

    /* Only cells take this, with KEEP_SUM and KEEP_PRODUCTS, for two inputs that doubles hold: the
     * sum of the second, and the squares of each. */
    KEEP_MOMENTS = 8192,
    KEEP_PAIR = KEEP_SUM | KEEP_PRODUCTS | KEEP_MOMENTS,
};

/* With both KEEP_WEIGHTS and KEEP_HALVES, the second input is the weights, and the lower halves
 * follow as float64: those of the values, and those of the weights if they have any. */
enum { LOWER_VALUES = 2, LOWER_WEIGHTS, MAX_TASK_INPUTS };

PORTABLE bool keeps_weighted_halves(unsigned keeps)
{
    return keeps & KEEP_WEIGHTS && keeps & KEEP_HALVES;
}

/* Values that are reduced alone, or with weights, are reduced as stored: unpacking is left to the
 * final rounding. */
struct task {
    int inputs;
    struct encoding input[MAX_TASK_INPUTS];
    unsigned keeps;
    double atol, rtol; /* of a comparison */
    /* The second input is no array, but the weights of a sparse map's links. Those of missing
     * values are summed too: in a cell's second sum, or in the sum of the next totals. */
    bool has_links;
};

enum { FLAG_KINDS = 16 };

enum counted {
    COUNTED_MARKING_NANS, /* missing elements that are NaN */
    /* Of a comparison. */
    COUNTED_DIFFERENT,
    COUNTED_NAN_MISMATCHES,
    COUNTED_MISSING_MISMATCHES,
    COUNTED_BOTH_MISSING, /* pairs without any number */
    COUNTED_UNSUMMED,     /* pairs that are not two finite numbers */
    COUNTED_KINDS,
};

/* The first element with the highest key of some kind; see positions.h. */
struct position {
    uint64_t key;
    uint64_t at;         /* the complement of its index in the region, or 0 if there is none */
    uint64_t element[2]; /* of each input */
};

/* A program notes the last; the others are searched for. */
enum { POSITION_HIGHEST, POSITION_LOWEST, POSITION_ODD, POSITION_MARKING_NAN, POSITION_COUNT };

/* True if a key at one place comes before another at its own: it is higher, or as high and first.
 * The places are complements of indices. */
PORTABLE bool key_wins(uint64_t key, uint64_t at, uint64_t other, uint64_t its_at)
{
    return (key > other) | ((key == other) & (at > its_at));
}

PORTABLE bool position_yields(const struct position *position, uint64_t key, uint64_t at)
{
    return key_wins(key, at, position->key, position->at);
}

PORTABLE void positions_merge(struct position *into, const struct position *from)
{
    for (int p = 0; p < POSITION_COUNT; p++)
        if (position_yields(&into[p], from[p].key, from[p].at))
            into[p] = from[p];
}

/* All zeros is the empty state. The members before `highest` combine by addition, and the keys by
 * taking the maximum. */
struct totals {
    int64_t missing;
    int64_t flagged[FLAG_KINDS]; /* a program's elements with each `enum flag` */
    int64_t collisions;          /* a program's values that equal their marker */
    int64_t counted[COUNTED_KINDS];
    struct exact sum;
    struct exact products;
    uint64_t highest; /* the key of the maximum */
    uint64_t lowest;  /* the complement of the key of the minimum */
    struct position position[POSITION_COUNT];
    uint64_t
        candidate[POSITION_COUNT]; /* during a launch: the complement of an index in it, or 0 */
};

enum { TOTALS_SUMMED_WORDS = offsetof(struct totals, highest) / sizeof(int64_t) };

PORTABLE void totals_carry(struct totals *totals)
{
    exact_carry(&totals->sum);
    exact_carry(&totals->products);
}

/* Leaves `into` carried, so it can take any number of merges and go to MPI_SUM. */
PORTABLE void totals_merge(struct totals *into, const struct totals *from)
{
    into->missing += from->missing;
    for (int i = 0; i < FLAG_KINDS; i++)
        into->flagged[i] += from->flagged[i];
    into->collisions += from->collisions;
    for (int i = 0; i < COUNTED_KINDS; i++)
        into->counted[i] += from->counted[i];
    for (int i = 0; i < EXACT_WORDS; i++) {
        into->sum.word[i] += from->sum.word[i];
        into->products.word[i] += from->products.word[i];
    }
    totals_carry(into);
    shared_raise(&into->highest, from->highest);
    shared_raise(&into->lowest, from->lowest);
    positions_merge(into->position, from->position);
}

PORTABLE void totals_take_key(struct totals *totals, uint64_t key)
{
    shared_raise(&totals->highest, key);
    shared_raise(&totals->lowest, ~key);
}

/* One factor of a dot product. */
PORTABLE struct term term_of_factor(const struct encoding *encoding, uint64_t bits)
{
    if (encoding->packed)
        return term_of_real(encoding_unpack(encoding, element_real(encoding->type, bits)));
    return term_of_element(encoding->type, bits);
}

/* A product of three doubles is beyond the range of an exact sum. So weighted squares have totals
 * of their own, which follow the usual ones. Their `sum` takes the small terms, times
 * 2^SQUARES_SHIFT, and their `products` the large ones, divided by that. */
enum { SQUARES_SHIFT = 1100 };

/* A comparison has the sums of each input, and their dot product, behind its own totals. So do the
 * moments of pairs. */
enum { TOTALS_OF_FIRST = 1, TOTALS_OF_SECOND, TOTALS_OF_BOTH, MAX_TOTALS };

PORTABLE int task_totals(const struct task *task)
{
    return task->keeps & (KEEP_DIFFERENCES | KEEP_MOMENTS)          ? MAX_TOTALS
           : task->keeps & KEEP_WEIGHTED_SQUARES || task->has_links ? 2
                                                                    : 1;
}

/* Adds weight * value * again, where the last two are the value or its halves. Terms that are not
 * finite are left out, since the sum of the products tells of them. */
PORTABLE void add_weighted_square(struct totals *squares, struct term weight, struct term value,
                                  struct term again)
{
    const uint128 product = (uint128)weight.magnitude * value.magnitude;
    const int exponent = weight.exponent + value.exponent;
    const bool small = exponent + again.exponent < 0;
    const bool finite =
        weight.kind == TERM_FINITE && value.kind == TERM_FINITE && again.kind == TERM_FINITE;
    for (int half = 0; half < 2 && finite; half++) {
        const struct term part = {(uint64_t)(product >> 64 * half),
                                  exponent + 64 * half + (small ? SQUARES_SHIFT : -SQUARES_SHIFT),
                                  weight.negative != value.negative, TERM_FINITE};
        exact_add_product(small ? &squares->sum : &squares->products, part, again);
    }
}

/* A lower half is left out where it is zero, or where the other factor is not finite. In both cases
 * the upper halves have the answer, and the lower one could only turn an infinity into NaN. */
PORTABLE void totals_take_pair(struct totals *totals, unsigned keeps, const struct term x[2],
                               const struct term y[2])
{
    const bool finite = x[0].kind == TERM_FINITE && y[0].kind == TERM_FINITE;
    const int x_terms = 1 + (finite && x[1].magnitude != 0), y_terms = 1 + (y[1].magnitude != 0);
    for (int j = 0; j < y_terms; j++) {
        if (keeps & KEEP_WEIGHTS)
            exact_add(&totals->sum, y[j]);
        for (int i = 0; i < x_terms && (finite || j == 0); i++) {
            exact_add_product(&totals->products, x[i], y[j]);
            for (int k = 0; k < x_terms && keeps & KEEP_WEIGHTED_SQUARES; k++)
                add_weighted_square(totals + 1, y[j], x[i], x[k]);
        }
    }
}

/* LOWER_VALUES or LOWER_WEIGHTS at an index, or 0 if the task has none. */
PORTABLE double task_lower_half(const struct task *task, const void *const *input, int which,
                                size_t index)
{
    return task->inputs > which ? ((const double *)input[which])[index] : 0;
}

/* What totals_take is to other tasks, for one with KEEP_MOMENTS. Only a recount needs it. */
PORTABLE void totals_take_moments(struct totals totals[MAX_TOTALS], const struct task *task,
                                  const void *const *input, size_t index)
{
    struct term term[2];
    for (int i = 0; i < 2; i++) {
        const uint64_t bits = element_load(task->input[i].type, input[i], index);
        if (element_is_missing(&task->input[i], bits)) {
            totals->missing++;
            return;
        }
        term[i] = term_of_factor(&task->input[i], bits);
    }
    for (int i = 0; i < 2; i++) {
        exact_add(&totals[TOTALS_OF_FIRST + i].sum, term[i]);
        exact_add_product(&totals[TOTALS_OF_FIRST + i].products, term[i], term[i]);
    }
    exact_add_product(&totals[TOTALS_OF_BOTH].products, term[0], term[1]);
}

/* Reduces the element at `index` in integer arithmetic. This defines every reduction; the fast
 * kernels hand it whatever they cannot do exactly. The sum of a single input is always taken, since
 * it also counts the NaNs. There are task_totals of `totals`. */
PORTABLE void totals_take(struct totals *totals, const struct task *task, const void *const *input,
                          size_t index)
{
    const struct encoding *first = &task->input[0], *second = &task->input[1];
    const bool two = task->inputs > 1;
    uint64_t x = element_load(first->type, input[0], index);
    uint64_t y = two ? element_load(second->type, input[1], index) : 0;
    if (element_is_missing(first, x) || (two && element_is_missing(second, y))) {
        shared_add(&totals->missing, 1);
    } else if (two && (!(task->keeps & KEEP_HALVES) || task->keeps & KEEP_WEIGHTS)) {
        const struct term value[2] = {term_of_factor(first, x),
                                      term_of_real(
                                          task_lower_half(task, input, LOWER_VALUES, index))},
                          factor[2] = {
                              term_of_factor(second, y),
                              term_of_real(task_lower_half(task, input, LOWER_WEIGHTS, index))};
        totals_take_pair(totals, task->keeps, value, factor);
    } else {
        const struct term term[2] = {term_of_element(first->type, x),
                                     term_of_real(double_of_bits(y))};
        const int terms = 1 + (term[1].magnitude != 0);
        for (int i = 0; i < terms; i++)
            exact_add(&totals->sum, term[i]);
        if (task->keeps & KEEP_EXTREMES)
            totals_take_key(totals, element_key(first->type, x));
        for (int i = 0; i < terms * terms && task->keeps & KEEP_PRODUCTS; i++)
            exact_add_product(&totals->products, term[i % 2], term[i / 2]);
    }
}
