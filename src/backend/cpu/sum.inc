/* The exact sum.
 *
 * A double that starts at 1.5 * 2^e rounds whatever is added to it to a multiple of 2^(e-52). What
 * was rounded off can be recovered exactly, and goes to the next such level. If the last level
 * leaves nothing, the change in each level's bits is an exact count of its units. */

enum {
    CHAINS = 4, /* independent additions in flight */
    /* A level must not leave its binade: this is 2 + log2 of the additions to each lane. */
    HEADROOM = VECTOR_BYTES == 64   ? 6
               : VECTOR_BYTES == 32 ? 7
                                    : 8,
    LEVEL_BITS = 53 - HEADROOM,
    MAX_LEVELS = 4,
    CACHE_LINE = 64,
    PREFETCH_AHEAD = 4096,
};

/* Exponents are compared in 32-bit words, since only those maxima are quick before AVX-512. */
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));

INLINE_KERNEL words larger_words(words a, words b)
{
    words larger;
    for (int i = 0; i < 2 * LANES; i++)
        larger[i] = MAX(a[i], b[i]);
    return larger;
}

INLINE_KERNEL uint32_t largest_word(words all)
{
    uint32_t largest = 0;
    for (int i = 0; i < 2 * LANES; i++)
        largest = MAX(largest, all[i]);
    return largest;
}

INLINE_KERNEL void prefetch_ahead(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch((const char *)data + PREFETCH_AHEAD + i);
}

/* Adds a block in levels made for values below 2^*bound. Returns false if they cannot hold it, and
 * then sets *bound to the power of two that the values really are below. */
INLINE_KERNEL bool add_in_levels(const int levels, int *bound, const double *values,
                                 struct exact *sum)
{
    double start[MAX_LEVELS];
    doubles level[MAX_LEVELS][CHAINS];
    masks left = {0};
    words exponents = {0};
    int top = *bound;
    for (int k = 0; k < levels; k++) {
        uint64_t biased = 1023 + top + HEADROOM - k * LEVEL_BITS;
        start[k] = double_of_bits(biased << 52 | UINT64_C(1) << 51);
        for (int c = 0; c < CHAINS; c++)
            level[k][c] = (doubles){0} + start[k];
    }
    for (size_t i = 0; i < BLOCK; i += (size_t)CHAINS * LANES) {
        prefetch_ahead(values + i, (size_t)CHAINS * VECTOR_BYTES);
#pragma GCC unroll 4
        for (size_t c = 0; c < CHAINS; c++) {
            doubles rest = *(const doubles *)(values + i + c * LANES);
            exponents = larger_words(exponents, (words)((masks)rest & INT64_C(0x7ff) << 52));
#pragma GCC unroll 4
            for (int k = 0; k < levels; k++) {
                doubles after = level[k][c] + rest;
                rest -= after - level[k][c];
                level[k][c] = after;
            }
            left |= (masks)rest;
        }
    }
    int64_t any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= left[lane] & INT64_MAX;
    *bound = (int)(largest_word(exponents) >> 20) - 1022;
    if (any || *bound > top)
        return false;
    for (int k = 0; k < levels; k++) {
        masks units = {0};
        int64_t total = 0;
        for (int c = 0; c < CHAINS; c++)
            units += (masks)level[k][c] - (int64_t)bits_of_double(start[k]);
        for (int lane = 0; lane < LANES; lane++)
            total += units[lane];
        exact_add(sum, term_of_integer(total, top + HEADROOM - k * LEVEL_BITS - 52));
    }
    return true;
}

enum terms { TERMS_VALUES, TERMS_PRODUCTS, TERMS_ERRORS, TERM_KINDS };

/* What served for a thread's last block of some terms is tried first for the next. */
static _Thread_local struct habit {
    int top;
    enum { TWO_LEVELS, ALL_LEVELS, BINS } method;
    unsigned blocks;
} habits[TERM_KINDS];

static _Thread_local struct bins sum_bins, product_bins;

INLINE_KERNEL void flush_all_bins(struct totals *totals)
{
    flush_bins(&sum_bins, &totals->sum);
    flush_bins(&product_bins, &totals->products);
}

/* Counts a block's NaNs and infinities. If there are any, its finite values no longer matter. */
KERNEL bool take_not_finite(const double *values, struct exact *sum)
{
    int64_t nans = 0, positive = 0, negative = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        nans += values[i] != values[i];
        positive += values[i] == INFINITY;
        negative += values[i] == -INFINITY;
    }
    sum->word[EXACT_NANS] += nans;
    sum->word[EXACT_POSITIVE_INFS] += positive;
    sum->word[EXACT_NEGATIVE_INFS] += negative;
    return nans + positive + negative > 0;
}

KERNEL bool add_by_method(const struct habit *habit, int *top, const double *values,
                          struct exact *sum)
{
    *top = habit->top;
    return habit->method == TWO_LEVELS ? add_in_levels(2, top, values, sum)
                                       : add_in_levels(MAX_LEVELS, top, values, sum);
}

/* Adds a whole block of any doubles. It is read once if it is like the block before. */
KERNEL void add_doubles(const double *values, enum terms terms, struct exact *sum)
{
    enum { RETRY_BLOCKS = 32 }; /* after so many, the quickest method gets another try */
    /* The bounds keep every level a normal double. NaN and infinities are above the upper one. */
    const int lowest = MAX_LEVELS * LEVEL_BITS - 1022, highest = 1022 - HEADROOM;
    struct habit *habit = &habits[terms];
    if (++habit->blocks % RETRY_BLOCKS == 0)
        habit->method = TWO_LEVELS;
    while (habit->method != BINS) {
        int top, tried = habit->top;
        if (add_by_method(habit, &top, values, sum))
            return;
        if (top > highest)
            break;
        habit->top = MAX(top + (top < highest), lowest);
        if (habit->top == tried)
            habit->method++;
    }
    if (!take_not_finite(values, sum))
        add_to_bins(values, terms == TERMS_VALUES ? &sum_bins : &product_bins);
}

/* Floats have 24 bits and a lane takes at most 2^6 of them, so doubles add them without rounding
 * while their exponents are within 53 - 24 - 6 of each other. Returns false if they are not. */
KERNEL bool add_close_floats(const float *values, struct exact *sum)
{
    words largest = {0}, least_inverted = {0};
    doubles chain[CHAINS] = {{0}};
    for (size_t i = 0; i < BLOCK; i += (size_t)CHAINS * LANES) {
        prefetch_ahead(values + i, (size_t)CHAINS * LANES * sizeof *values);
#pragma GCC unroll 4
        for (size_t c = 0; c < CHAINS; c++) {
            doubles wide;
            for (size_t lane = 0; lane < LANES; lane++)
                wide[lane] = values[i + c * LANES + lane];
            chain[c] += wide;
        }
#pragma GCC unroll 2
        for (size_t c = 0; c < CHAINS; c += 2) {
            words magnitude = (words) * (const floats *)(values + i + c * LANES) << 1;
            largest = larger_words(largest, magnitude);
            least_inverted = larger_words(least_inverted, -magnitude); /* which puts zero last */
        }
    }
    int top = (int)(largest_word(largest) >> 24),
        bottom = (int)(~largest_word(least_inverted) >> 24);
    if (top == 0xff || top - bottom > 23)
        return false;

    /* Every lane is a whole number, below 2^53, of this unit. */
    int unit = bottom - 150;
    double per_unit = double_of_bits((uint64_t)(1023 - unit) << 52);
    int64_t total = 0;
    for (int c = 0; c < CHAINS; c++)
        for (int lane = 0; lane < LANES; lane++)
            total += (int64_t)(chain[c][lane] * per_unit);
    exact_add(sum, term_of_integer(total, unit));
    return true;
}

/* `gone` may be null. A block of 16-bit integers fits in 32 bits, where vectors have more lanes. */
INLINE_KERNEL void add_integers_as(enum dtype type, const void *restrict data,
                                   const uint8_t *restrict gone, size_t count, struct exact *sum)
{
    int32_t small = 0;
    int64_t low = 0, high = 0;
    for (size_t i = 0; i < count && !dtype_is_float(type); i++) {
        uint64_t bits = element_load(type, data, i) & (gone ? (uint64_t)gone[i] - 1 : UINT64_MAX);
        if (dtype_is_64_bit_integer(type)) {
            low += (uint32_t)bits;
            high += dtype_is_signed(type) ? (int64_t)bits >> 32 : (int64_t)(bits >> 32);
        } else if (dtype_size(type) == 4) {
            low += element_extended(type, bits);
        } else {
            small += (int32_t)element_extended(type, bits);
        }
    }
    exact_add(sum, term_of_integer(low + small, 0));
    exact_add(sum, term_of_integer(high, 32));
}

KERNEL void sum_block(const struct encoding *encoding, const void *data, size_t count,
                      struct totals *totals)
{
    enum dtype type = encoding->type;
    uint8_t gone[BLOCK];
    size_t missing = 0;
    if (encoding_has_missing(encoding))
        missing = find_missing(encoding, 1, data, NULL, count, gone);
    totals->missing += (int64_t)missing;

    bool whole = count == BLOCK && missing == 0;
    if (!dtype_is_float(type) && missing == 0) {
        WITH_TYPE(type, add_integers_as(TYPE, data, NULL, count, &totals->sum))
    } else if (!dtype_is_float(type)) {
        WITH_TYPE(type, add_integers_as(TYPE, data, gone, count, &totals->sum))
    } else if (whole && type == DTYPE_FLOAT64) {
        add_doubles(data, TERMS_VALUES, &totals->sum);
    } else if (!(whole && type == DTYPE_FLOAT32 && habits[TERMS_VALUES].method == TWO_LEVELS &&
                 add_close_floats(data, &totals->sum))) {
        _Alignas(VECTOR_BYTES) double values[BLOCK];
        widen(type, data, count, values);
        complete_block(gone, missing, count, values);
        add_doubles(values, TERMS_VALUES, &totals->sum);
    }
}
