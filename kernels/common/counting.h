/* Counting elements into tables: for a histogram, and for selecting quantiles by the digits of
 * keys.
 *
 * A cell has a word that counts its NaNs, and then its tables. As with planes, each word has an
 * array of its own, here for each run of cells. */
#pragma once

#include "kernels/common/cells.h"

enum counting_mode {
    COUNT_BINS,   /* one table: the values below the edges, those in each bin, and those above */
    COUNT_DIGITS, /* a table for each prefix, which counts the next digit of the keys that have it
                   */
    COLLECT_KEYS, /* a table for each prefix, with the number of those keys and then the keys */
};

/* Edges that can be computed, which is quicker than looking them up. */
struct even_bins {
    double first, last, width, per_unit;
};

struct counting {
    enum counting_mode mode;
    enum dtype word; /* uint32 or uint64 */
    uint32_t tables, table_words;
    int known_bits, digit_bits; /* a prefix has the first; without any there is one table */
    uint64_t flip;              /* of a key's bits, where higher elements are lower values */
    struct even_bins even;      /* zero unless they describe the edges */

    size_t run_cells, stride;       /* the second is from one word of a cell to the next */
    size_t run_words, run_prefixes; /* from one run to the next */
    void *words;
    const void *bounds; /* the edges, or each cell's prefixes, which do not fall */
};

enum { NAN_COUNTER, FIRST_TABLE };
#define NO_COUNTER UINT32_MAX

/* For the cells from `first` to the end of its run. */
PORTABLE struct counting counting_from(const struct counting *counting, size_t first)
{
    struct counting rest = *counting;
    const size_t run = first / rest.run_cells, cell = first % rest.run_cells,
                 bytes = dtype_size(rest.word);
    rest.words = (char *)rest.words + (run * rest.run_words + cell) * bytes;
    rest.bounds = (const char *)rest.bounds + (run * rest.run_prefixes + cell) * bytes;
    return rest;
}

/* A key as wide as the element, which orders as the values do. */
PORTABLE uint64_t sort_key(enum dtype type, uint64_t bits)
{
    const uint64_t top = UINT64_C(1) << (8 * dtype_size(type) - 1);
    if (dtype_is_float(type))
        return bits ^ (bits & top ? top | (top - 1) : top);
    return dtype_is_signed(type) ? bits ^ top : bits;
}

PORTABLE uint64_t element_of_sort_key(enum dtype type, uint64_t key)
{
    const uint64_t top = UINT64_C(1) << (8 * dtype_size(type) - 1);
    return dtype_is_float(type) ? key ^ (key & top ? top : top | (top - 1)) : sort_key(type, key);
}

PORTABLE int32_t edge_count(const struct counting *counting)
{
    return (int32_t)counting->table_words - 1;
}

PORTABLE bool bins_are_even(const struct counting *counting)
{
    return counting->even.per_unit > 0;
}

PORTABLE struct even_bins even_bins_over(double first, double last, uint64_t bins)
{
    const double span = last - first;
    const struct even_bins even = {first, last, span / (double)bins, (double)bins / span};
    return even;
}

/* Any but the last edge, rounded as in NumPy's linspace. */
PORTABLE double even_edge(const struct even_bins *even, double number)
{
    return number * even->width + even->first;
}

/* A value's distance from the first edge, in widths of a bin. It never falls as the value rises. */
PORTABLE double bins_above_first(const struct even_bins *even, double value)
{
    return (value - even->first) * even->per_unit;
}

/* A step of the binary search for the last edge that is not above a value, or else the first edge.
 * Of the `left` edges from `first` on, it gives the first of the half that remains. */
PORTABLE int32_t halve_edges(const struct counting *counting, int32_t first, int32_t left,
                             double value)
{
    const int32_t middle = first + left / 2;
    return ((const double *)counting->bounds)[middle] <= value ? middle : first;
}

/* The counter for a value, given an edge with no other between it and the value. A bin has its
 * lower edge, and the last one its upper edge too. Numbers are doubles, as wide as the values, so
 * that a vector of each has the same lanes. */
PORTABLE uint32_t counter_beside_edge(double number, double edge, bool is_last, double value)
{
    const bool is_above = (value > edge) | ((value == edge) & !is_last);
    const double counter = number + FIRST_TABLE + (is_above ? 1.0 : 0.0);
    return (int32_t)(isnan(value) ? (double)NAN_COUNTER : counter);
}

PORTABLE uint32_t searched_counter(const struct counting *counting, int32_t number, double value)
{
    return counter_beside_edge(number, ((const double *)counting->bounds)[number],
                               number == edge_count(counting) - 1, value);
}

/* Goes by the nearest edge. Adding 2^52 rounds its number to an integer. */
PORTABLE uint32_t even_counter(const struct counting *counting, double value)
{
    const struct even_bins even = counting->even;
    const double last = edge_count(counting) - 1, rough = bins_above_first(&even, value);
    const double from_first = rough > 0 ? rough : 0;
    const double number = (from_first < last ? from_first : last) + 0x1p52 - 0x1p52;
    return counter_beside_edge(number, number == last ? even.last : even_edge(&even, number),
                               number == last, value);
}

PORTABLE uint32_t bin_counter(const struct counting *counting, double value)
{
    if (bins_are_even(counting))
        return even_counter(counting, value);
    int32_t edge = 0;
    for (int32_t left = edge_count(counting); left > 1; left -= left / 2)
        edge = halve_edges(counting, edge, left, value);
    return searched_counter(counting, edge, value);
}

/* The first of a cell's tables that has the prefix, or NO_COUNTER. */
PORTABLE uint32_t table_with(const struct counting *counting, size_t cell, uint64_t prefix)
{
    const size_t stride = counting->stride;
    uint32_t first = 0;
    for (uint32_t left = counting->tables; left > 1; left -= left / 2)
        first += element_load(counting->word, counting->bounds,
                              (first + left / 2 - 1) * stride + cell) < prefix
                     ? left / 2
                     : 0;
    return element_load(counting->word, counting->bounds, first * stride + cell) == prefix
               ? first
               : NO_COUNTER;
}

/* The word of its cell that counts an element, or NO_COUNTER. `mode` and `type` are those of the
 * other arguments, and may be constants. */
PORTABLE uint32_t counter_of(enum counting_mode mode, enum dtype type,
                             const struct counting *counting, const struct encoding *encoding,
                             uint64_t bits, size_t cell)
{
    if (encoding_marks(encoding, bits))
        return NO_COUNTER;
    if (element_is_nan(type, bits))
        return encoding->nan_missing ? NO_COUNTER : (uint32_t)NAN_COUNTER;
    if (mode == COUNT_BINS)
        return bin_counter(counting, encoding_unpack(encoding, element_real(type, bits)));
    const uint64_t key = sort_key(type, bits) ^ counting->flip;
    const int unknown = 8 * (int)dtype_size(type) - counting->known_bits;
    const uint32_t table =
        counting->known_bits > 0 ? table_with(counting, cell, key >> unknown) : 0;
    if (table == NO_COUNTER)
        return NO_COUNTER;
    const uint32_t digit =
        mode == COUNT_DIGITS
            ? (uint32_t)(key >> (unknown - counting->digit_bits)) & (counting->table_words - 1)
            : 0;
    return FIRST_TABLE + table * counting->table_words + digit;
}

/* Returns what the word held before. */
PORTABLE uint64_t counter_add(enum dtype word, void *words, size_t index, uint32_t amount)
{
#ifdef __CUDA_ARCH__
    if (word == DTYPE_UINT32)
        return atomicAdd((unsigned *)words + index, amount);
    return atomicAdd((unsigned long long *)words + index, (unsigned long long)amount);
#else
    if (word == DTYPE_UINT32)
        return (((uint32_t *)words)[index] += amount) - amount;
    return (((uint64_t *)words)[index] += amount) - amount;
#endif
}

/* A table overflows only in a cell that needs no more passes, or if the input has changed. */
PORTABLE void counting_take(enum counting_mode mode, enum dtype type,
                            const struct counting *counting, const struct encoding *encoding,
                            uint64_t bits, size_t cell)
{
    const uint32_t counter = counter_of(mode, type, counting, encoding, bits, cell);
    if (counter == NO_COUNTER)
        return;
    const uint64_t place =
        1 + counter_add(counting->word, counting->words, counter * counting->stride + cell, 1);
    if (mode == COLLECT_KEYS && counter != NAN_COUNTER && place < counting->table_words)
        element_store(counting->word, sort_key(type, bits) ^ counting->flip, counting->words,
                      (counter + place) * counting->stride + cell);
}
