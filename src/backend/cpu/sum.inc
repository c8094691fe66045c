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

/* The bounds on `top` and on the levels that keep each a normal double. The lowest level's unit is
 * 2^-1074, so it leaves nothing. NaN and infinities count as above the highest top. */
enum { HIGHEST_TOP = 1022 - HEADROOM, LOWEST_LEVEL = -1022 };

/* The least power of two that the values are below, from the largest of their exponent fields. */
INLINE_KERNEL int top_of(words exponents)
{
    return (int)(largest_word(exponents) >> 20) - 1022;
}

INLINE_KERNEL words exponents_with(words exponents, doubles values)
{
    return larger_words(exponents, (words)((masks)values & INT64_C(0x7ff) << 52));
}

/* Adds a block in levels that are made for values below 2^*top. Returns true if nothing is left.
 *
 * With `rest`, the values must be below that. What the levels hold is added, what is left goes to
 * `rest`, and *top becomes its top. Without, it adds all or nothing, and *top becomes the values'.
 */
INLINE_KERNEL bool add_in_levels(const int levels, int *top, const double *values, double *rest,
                                 struct exact *sum)
{
    int power[MAX_LEVELS];
    double start[MAX_LEVELS];
    doubles level[MAX_LEVELS][CHAINS];
    masks left = {0};
    words exponents = {0};
    const int assumed = *top;
    const double one = hidden_one();
    for (int k = 0; k < levels; k++) {
        power[k] = MAX(assumed + HEADROOM - k * LEVEL_BITS, LOWEST_LEVEL);
        start[k] = double_of_bits((uint64_t)(1023 + power[k]) << 52 | UINT64_C(1) << 51);
        for (int c = 0; c < CHAINS; c++)
            level[k][c] = (doubles){0} + start[k];
    }
    for (size_t i = 0; i < BLOCK; i += (size_t)CHAINS * LANES) {
        if (!rest)
            prefetch_ahead(values + i, (size_t)CHAINS * VECTOR_BYTES);
#pragma GCC unroll 4
        for (size_t c = 0; c < CHAINS; c++) {
            doubles value = *(const doubles *)(values + i + c * LANES), remainder = value;
#pragma GCC unroll 4
            for (int k = 0; k < levels; k++) {
                doubles after = level[k][c] + remainder;
                doubles taken = subtract(after, level[k][c], one);
                if (k % 2)
                    remainder = subtract(remainder, taken, one);
                else
                    remainder -= taken;
                level[k][c] = after;
            }
            left |= (masks)remainder;
            exponents = exponents_with(exponents, rest ? remainder : value);
            if (rest)
                *(doubles *)(rest + i + c * LANES) = remainder;
        }
    }
    const bool any = any_magnitude(left);
    *top = top_of(exponents);
    if (!rest && (any || *top > assumed))
        return false;
    for (int k = 0; k < levels; k++) {
        masks units = {0};
        int64_t total = 0;
        for (int c = 0; c < CHAINS; c++)
            units += (masks)level[k][c] - (int64_t)bits_of_double(start[k]);
        for (int lane = 0; lane < LANES; lane++)
            total += units[lane];
        exact_add(sum, term_of_integer(total, power[k] - 52));
    }
    return !any;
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

KERNEL void add_one_by_one(const double *values, struct exact *sum)
{
    for (size_t i = 0; i < BLOCK; i++)
        exact_add(sum, term_of_real(values[i]));
}

/* For values of any exponents below 2^top. Each round takes off the highest bits that are left.
 * Returns the number of rounds. */
KERNEL int add_in_rounds(int top, const double *values, struct exact *sum)
{
    _Alignas(VECTOR_BYTES) double rest[BLOCK];
    int rounds = 1;
    if (top <= HIGHEST_TOP)
        for (; !add_in_levels(MAX_LEVELS, &top, values, rest, sum); rounds++)
            values = rest;
    else if (!take_not_finite(values, sum))
        add_one_by_one(values, sum);
    return rounds;
}

KERNEL int top_of_block(const double *values)
{
    words exponents = {0};
    for (size_t i = 0; i < BLOCK; i += LANES)
        exponents = exponents_with(exponents, *(const doubles *)(values + i));
    return top_of(exponents);
}

enum terms { TERMS_VALUES, TERMS_PRODUCTS, TERMS_ERRORS, TERM_KINDS };

/* A thread expects a block to be like its last one of the same terms. */
static _Thread_local struct expectation {
    int top;
    bool failed;     /* two levels, at their last try */
    int wide_blocks; /* after two failures in a row: for so many more, two levels are not even tried
                      */
    int rounds;      /* that those are likely to take */
} expected[TERM_KINDS];

/* Adds a whole block of any doubles. It is read once if two levels at the expected top hold it. */
KERNEL void add_doubles(const double *values, enum terms terms, struct exact *sum)
{
    enum { WIDE_BLOCKS = 16, SLOWER_ROUNDS = 8 }; /* than adding one by one */
    struct expectation *expect = &expected[terms];
    int top = expect->top;
    if (expect->wide_blocks > 0) {
        expect->wide_blocks--;
        if (expect->rounds >= SLOWER_ROUNDS)
            add_one_by_one(values, sum);
        else
            add_in_rounds(top_of_block(values), values, sum);
    } else if (!add_in_levels(2, &top, values, NULL, sum)) {
        expect->rounds = add_in_rounds(top, values, sum);
        expect->wide_blocks = expect->failed ? WIDE_BLOCKS : 0;
        expect->failed = true;
        if (top <= HIGHEST_TOP)
            expect->top = MIN(top + 1, HIGHEST_TOP);
    } else {
        expect->failed = false;
    }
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
    } else if (!(whole && type == DTYPE_FLOAT32 && expected[TERMS_VALUES].wide_blocks == 0 &&
                 add_close_floats(data, &totals->sum))) {
        _Alignas(VECTOR_BYTES) double values[BLOCK];
        widen(type, data, count, values);
        complete_block(gone, missing, count, values);
        add_doubles(values, TERMS_VALUES, &totals->sum);
    }
}
