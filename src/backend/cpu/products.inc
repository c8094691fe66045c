/* Statistics and dot products. A product of doubles is a double and its rounding error, and both
 * go to the exact sum. Products that lie far apart, or could overflow or underflow, go to bins. */

/* True if a whole block's products neither overflow nor lose bits to underflow. */
KERNEL bool products_are_safe(const double *values)
{
    int64_t unsafe = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        double magnitude = fabs(values[i]);
        unsafe |= !(magnitude < 0x1p500);
        unsafe |= (magnitude < 0x1p-480) & (magnitude != 0);
    }
    return !unsafe;
}

/* Such values have at most 26 bits and small exponents, so their products are exact doubles. */
INLINE_KERNEL bool is_short(const struct encoding *encoding, bool unpacked)
{
    return (encoding->type == DTYPE_FLOAT32 || dtype_size(encoding->type) <= 2) &&
           !(unpacked && encoding->packed);
}

/* take_not_finite for the products that have such a factor. */
KERNEL bool take_not_finite_products(const double *x, const double *y, struct exact *sum)
{
    _Alignas(VECTOR_BYTES) double terms[BLOCK];
    for (size_t i = 0; i < BLOCK; i++)
        terms[i] = both_finite(x[i], y[i]) ? 0 : x[i] * y[i];
    return take_not_finite(terms, sum);
}

KERNEL void add_products(const double *x, const double *y, bool short_factors, struct exact *sum)
{
    _Alignas(VECTOR_BYTES) double terms[BLOCK];
    struct expectation *expect = &expected[TERMS_PRODUCTS];
    /* Bins take about as long as four rounds, and errors as many rounds as their products. */
    bool wide = expect->wide_blocks > 0 && expect->rounds * (short_factors ? 1 : 2) >= 4;
    bool safe = short_factors || (products_are_safe(x) && (y == x || products_are_safe(y)));
    if (wide || !safe) {
        expect->wide_blocks -= wide;
        if ((safe && !short_factors) || !take_not_finite_products(x, y, sum))
            add_products_to_bins(x, y);
        return;
    }
    for (size_t i = 0; i < BLOCK; i++)
        terms[i] = x[i] * y[i];
    add_doubles(terms, TERMS_PRODUCTS, sum);
    if (short_factors)
        return;
    for (size_t i = 0; i < BLOCK; i++)
        terms[i] = fma(x[i], y[i], -terms[i]);
    add_doubles(terms, TERMS_ERRORS, sum);
}

KERNEL void take_slowly(const struct task *task, const void *a, const void *b, size_t count,
                        struct totals *totals)
{
    for (size_t i = 0; i < count; i++)
        totals_take(totals, task, (const void *[MAX_TASK_INPUTS]){a, b}, i);
}

/* values_of, as a whole block. */
INLINE_KERNEL const double *block_of(const struct encoding *encoding, bool unpack, const void *data,
                                     const uint8_t *gone, size_t count, double *room)
{
    const double *values = values_of(encoding, unpack, data, gone, count, room);
    if (count == BLOCK)
        return values;
    memmove(room, values, count * sizeof *room);
    memset(room + count, 0, (BLOCK - count) * sizeof *room);
    return room;
}

KERNEL void dot_block(const struct task *task, const void *a, const void *b, size_t count,
                      struct totals *totals)
{
    const struct encoding *first = &task->input[0], *second = &task->input[1];
    _Alignas(VECTOR_BYTES) double x_room[BLOCK], y_room[BLOCK];
    uint8_t gone[BLOCK];
    size_t missing = find_missing(task->input, 2, a, b, count, gone);
    const double *x = block_of(first, true, a, missing ? gone : NULL, count, x_room);
    const double *y = block_of(second, true, b, missing ? gone : NULL, count, y_room);
    if (!values_are_exact(first->type, x, count) || !values_are_exact(second->type, y, count)) {
        take_slowly(task, a, b, count, totals);
        return;
    }
    add_products(x, y, is_short(first, true) && is_short(second, true), &totals->products);
    totals->missing += (int64_t)missing;
}

/* At least one of the values is present. `gone` may be null. */
KERNEL void take_extremes(enum dtype type, const double *restrict values,
                          const uint8_t *restrict gone, size_t count, struct totals *totals)
{
    /* Signed, because AVX2 has no unsigned 64-bit comparison. */
    int64_t bound[2] = {INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < count && !gone; i++) {
        int64_t key = (int64_t)(key_of_real(values[i]) ^ SIGN_BIT);
        bound[0] = MAX(bound[0], key);
        bound[1] = MIN(bound[1], key);
    }
    for (size_t i = 0; i < count && gone; i++) {
        int64_t key = (int64_t)(key_of_real(values[i]) ^ SIGN_BIT), hide = -(int64_t)gone[i];
        int64_t for_highest = (key & ~hide) | (INT64_MIN & hide);
        int64_t for_lowest = (key & ~hide) | (INT64_MAX & hide);
        bound[0] = MAX(bound[0], for_highest);
        bound[1] = MIN(bound[1], for_lowest);
    }
    for (int i = 0; i < 2; i++) {
        uint64_t key = (uint64_t)bound[i] ^ SIGN_BIT;
        if (dtype_is_64_bit_integer(type)) {
            double value = double_of_bits(element_of_key(DTYPE_FLOAT64, key));
            key = element_key(type, element_of_real(type, value));
        }
        totals_take_key(totals, key);
    }
}

/* For a minimum or maximum alone, the sum serves only to count NaNs. */
KERNEL void stats_block(const struct task *task, const void *data, size_t count,
                        struct totals *totals)
{
    const struct encoding *encoding = &task->input[0];
    _Alignas(VECTOR_BYTES) double room[BLOCK];
    uint8_t gone[BLOCK];
    size_t missing = find_missing(encoding, 1, data, NULL, count, gone);
    const double *values = block_of(encoding, false, data, missing ? gone : NULL, count, room);
    if (!values_are_exact(encoding->type, values, count)) {
        take_slowly(task, data, NULL, count, totals);
        return;
    }
    totals->missing += (int64_t)missing;
    if (task->keeps & KEEP_SUM)
        add_doubles(values, TERMS_VALUES, &totals->sum);
    else if (dtype_is_float(encoding->type))
        take_not_finite(values, &totals->sum);
    if (task->keeps & KEEP_PRODUCTS)
        add_products(values, values, is_short(encoding, false), &totals->products);
    if (task->keeps & KEEP_EXTREMES && missing < count)
        take_extremes(encoding->type, values, missing ? gone : NULL, count, totals);
}
