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

typedef int32_t words __attribute__((vector_size(VECTOR_BYTES)));

INLINE_KERNEL words larger_words(words a, words b)
{
    words larger;
    for (int i = 0; i < 2 * LANES; i++)
        larger[i] = MAX(a[i], b[i]);
    return larger;
}

/* The largest biased exponent in a block. Only 32-bit maxima are quick before AVX-512. */
INLINE_KERNEL int top_exponent(const double *values)
{
    words top = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK; i += LANES)
        top = larger_words(top,
                           (words)((masks) * (const doubles *)(values + i) & INT64_C(0x7ff) << 52));
    int32_t largest = 0;
    for (int i = 0; i < 2 * LANES; i++)
        largest = MAX(largest, top[i]);
    return largest >> 20;
}

INLINE_KERNEL void prefetch_ahead(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch((const char *)data + PREFETCH_AHEAD + i);
}

/* Adds a block whose values are below 2^top, or returns false if the levels cannot hold it. */
INLINE_KERNEL bool add_in_levels(const int levels, int top, const double *values, struct exact *sum)
{
    double start[MAX_LEVELS];
    doubles level[MAX_LEVELS][CHAINS];
    masks left = {0};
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
    if (any)
        return false;
    for (int k = 0; k < levels; k++) {
        masks units = {0};
        int64_t total = 0;
        for (int c = 0; c < CHAINS; c++)
            units += (masks)level[k][c] - (int64_t)bits_of_double(start[k]);
        for (int lane = 0; lane < LANES; lane++)
            total += units[lane];
        exact_add(exact_view_of(sum), term_of_integer(total, top + HEADROOM - k * LEVEL_BITS - 52));
    }
    return true;
}

/* Adds a whole block of any doubles. */
KERNEL void add_doubles(const double *values, struct exact *sum)
{
    /* The bounds keep every level a normal double. NaN and infinities are above the upper one. */
    int top = MAX(top_exponent(values) - 1022, MAX_LEVELS * LEVEL_BITS - 1022);
    if (top < 1023 - HEADROOM &&
        (add_in_levels(2, top, values, sum) || add_in_levels(MAX_LEVELS, top, values, sum)))
        return;
    for (size_t i = 0; i < BLOCK; i++)
        exact_add(exact_view_of(sum), term_of_real(values[i]));
}

/* Floats have 24 bits and a lane takes at most 2^6 of them, so doubles add them without rounding
 * while their exponents are within 53 - 24 - 6 of each other. Returns false if they are not. */
KERNEL bool add_close_floats(const float *values, struct exact *sum)
{
    typedef uint32_t float_bits __attribute__((may_alias));
    uint32_t largest = 0, least = UINT32_MAX;
    for (size_t i = 0; i < BLOCK; i++) {
        uint32_t magnitude = ((const float_bits *)values)[i] << 1;
        largest = MAX(largest, magnitude);
        least = MIN(least, magnitude - 1); /* which puts zero last */
    }
    int top = (int)(largest >> 24), bottom = (int)(least >> 24);
    if (top == 0xff || top - bottom > 23)
        return false;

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
    }
    /* Every lane is a whole number, below 2^53, of this unit. */
    int unit = bottom - 150;
    double per_unit = double_of_bits((uint64_t)(1023 - unit) << 52);
    int64_t total = 0;
    for (int c = 0; c < CHAINS; c++)
        for (int lane = 0; lane < LANES; lane++)
            total += (int64_t)(chain[c][lane] * per_unit);
    exact_add(exact_view_of(sum), term_of_integer(total, unit));
    return true;
}

INLINE_KERNEL void add_integers_as(enum dtype type, const void *restrict data,
                                   const uint8_t *restrict gone, size_t count, struct exact *sum)
{
    int64_t low = 0, high = 0;
    for (size_t i = 0; i < count && !dtype_is_float(type); i++) {
        uint64_t bits = element_load(type, data, i) & ((uint64_t)gone[i] - 1);
        if (dtype_is_wide(type)) {
            low += (uint32_t)bits;
            high += dtype_is_signed(type) ? (int64_t)bits >> 32 : (int64_t)(bits >> 32);
        } else {
            low += element_extended(type, bits);
        }
    }
    exact_add(exact_view_of(sum), term_of_integer(low, 0));
    exact_add(exact_view_of(sum), term_of_integer(high, 32));
}

KERNEL void sum_block(const struct encoding *encoding, const void *data, size_t count,
                      struct totals *totals)
{
    enum dtype type = encoding->type;
    uint8_t gone[BLOCK];
    size_t missing = 0;
    if (encoding_has_missing(encoding) || !dtype_is_float(type))
        missing = find_missing(encoding, 1, data, NULL, count, gone);
    totals->missing += (int64_t)missing;

    bool whole = count == BLOCK && missing == 0;
    if (!dtype_is_float(type)) {
        WITH_TYPE(type, add_integers_as(TYPE, data, gone, count, &totals->sum))
    } else if (whole && type == DTYPE_FLOAT64) {
        add_doubles(data, &totals->sum);
    } else if (!(whole && type == DTYPE_FLOAT32 && add_close_floats(data, &totals->sum))) {
        _Alignas(VECTOR_BYTES) double values[BLOCK];
        widen(type, data, count, values);
        complete_block(gone, missing, count, values);
        add_doubles(values, &totals->sum);
    }
}
