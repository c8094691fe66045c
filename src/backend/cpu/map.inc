/* Element-wise operations. */

#define OP_CASE(constant, statement)                                                               \
    case constant: {                                                                               \
        const enum map_op OP = constant;                                                           \
        statement;                                                                                 \
    } break;
#define WITH_OP(op, statement)                                                                     \
    switch (op) {                                                                                  \
        OP_CASE(MAP_ADD, statement)                                                                \
        OP_CASE(MAP_SUB, statement)                                                                \
        OP_CASE(MAP_MUL, statement)                                                                \
        OP_CASE(MAP_DIV, statement)                                                                \
    case MAP_NONE:                                                                                 \
        break;                                                                                     \
    }

INLINE_KERNEL void map_native(enum map_op op, enum dtype type, const void *restrict a,
                              const void *restrict b, size_t count, void *restrict out)
{
    const uint32_t nan = (uint32_t)element_of_real(DTYPE_FLOAT32, NAN);
    if (type == DTYPE_FLOAT64) {
        const double *x = a, *y = b;
        for (size_t i = 0; i < count; i++)
            ((double *)out)[i] = double_of_bits(element_of_real(type, MAP_APPLY(op, x[i], y[i])));
    } else {
        const float *x = a, *y = b;
        for (size_t i = 0; i < count; i++) {
            uint32_t bits = bits_of_float(MAP_APPLY(op, x[i], y[i]));
            ((float *)out)[i] = float_of_bits(element_is_nan(type, bits) ? nan : bits);
        }
    }
}

KERNEL void map_floats(const struct task *task, const void *a, const void *b, size_t count,
                       void *out)
{
    if (task->mapped.type == DTYPE_FLOAT64) {
        WITH_OP(task->map, map_native(OP, DTYPE_FLOAT64, a, b, count, out))
    } else {
        WITH_OP(task->map, map_native(OP, DTYPE_FLOAT32, a, b, count, out))
    }
}

/* True if the operands already are integers of the result's type, of at most 32 bits. */
INLINE_KERNEL bool has_like_integers(const struct task *task)
{
    const enum dtype type = task->mapped.type;
    return !dtype_is_float(type) && dtype_size(type) <= 4 && task->mapped.markers == 0 &&
           task->input[0].type == type && task->input[1].type == type &&
           encoding_is_plain(&task->input[0]) && encoding_is_plain(&task->input[1]);
}

/* Returns the number of results that do not fit. One fits if cutting it to the type and extending
 * it again gives it back, in twice the type's bits or more. */
INLINE_KERNEL uint32_t map_like_integers_as(enum map_op op, enum dtype type, const void *restrict a,
                                            const void *restrict b, size_t count,
                                            void *restrict out)
{
    const uint64_t compared = dtype_size(type) == 4 ? UINT64_MAX : UINT32_MAX;
    uint32_t misfits = 0;
    for (size_t i = 0; i < count && op != MAP_DIV && dtype_size(type) <= 4; i++) {
        uint64_t x = element_extended(type, element_load(type, a, i));
        uint64_t y = element_extended(type, element_load(type, b, i));
        uint64_t result = MAP_APPLY(op, x, y);
        element_store(type, result, out, i);
        misfits += ((result ^ element_extended(type, element_load(type, out, i))) & compared) != 0;
    }
    return misfits;
}

KERNEL uint32_t map_like_integers(const struct task *task, const void *a, const void *b,
                                  size_t count, void *out)
{
    uint32_t misfits = 0;
    WITH_TYPE(task->mapped.type,
              if (!dtype_is_float(TYPE))
                  WITH_OP(task->map, misfits = map_like_integers_as(OP, TYPE, a, b, count, out)))
    return misfits;
}

/* Returns the number of values that the result's type does not hold, and zeroes them. */
INLINE_KERNEL int64_t convert_as(enum dtype result, size_t count, double *values)
{
    int64_t misfits = 0;
    for (size_t i = 0; i < count && !dtype_is_64_bit_integer(result); i++) {
        double value = map_convert(result, values[i]);
        bool fits = map_fits(result, value);
        values[i] = fits ? value : 0;
        misfits += !fits;
    }
    return misfits;
}

KERNEL int64_t convert(enum dtype result, const uint8_t *gone, size_t missing, size_t count,
                       double *values)
{
    int64_t misfits = 0;
    if (missing > 0)
        zero_missing(gone, count, values);
    WITH_TYPE(result, misfits = convert_as(TYPE, count, values))
    return misfits;
}

KERNEL int64_t count_changes(enum dtype result, const uint8_t *gone, size_t count,
                             const double *values)
{
    int64_t changed = 0;
    for (size_t i = 0; i < count; i++)
        changed += (gone[i] == 0) & islessgreater(map_convert(result, values[i]), values[i]);
    return changed;
}

INLINE_KERNEL void narrow_as(enum dtype type, const double *restrict values,
                             const uint8_t *restrict gone, uint64_t filler, size_t count,
                             void *restrict out)
{
    for (size_t i = 0; i < count && !dtype_is_64_bit_integer(type) && type != DTYPE_FLOAT16; i++) {
        uint64_t bits = element_of_real(type, values[i]);
        element_store(type, gone[i] ? filler : bits, out, i);
    }
}

/* map_element, a step at a time over the whole block. Sets `gone`, and returns the number missing.
 */
KERNEL size_t map_in_doubles(const struct task *task, const void *a, const void *b, size_t count,
                             void *out, uint8_t *gone, struct totals *totals)
{
    const struct encoding *mapped = &task->mapped;
    _Alignas(VECTOR_BYTES) double x[BLOCK], y[BLOCK];
    size_t missing = find_missing(task->input, 2, a, b, count, gone);
    widen_and_unpack(&task->input[0], a, count, x);
    widen_and_unpack(&task->input[1], b, count, y);
    if (task->counts_changes)
        totals->changed += count_changes(mapped->type, gone, count, x) +
                           count_changes(mapped->type, gone, count, y);
    totals->misfits += convert(mapped->type, gone, missing, count, x);
    totals->misfits += convert(mapped->type, gone, missing, count, y);
    WITH_OP(task->map, for (size_t i = 0; i < count; i++) x[i] = MAP_APPLY(OP, x[i], y[i]))
    totals->misfits += convert(mapped->type, gone, missing, count, x);
    WITH_TYPE(mapped->type, narrow_as(TYPE, x, gone, encoding_filler(mapped), count, out))
    if (mapped->markers > 0)
        totals->collisions += (int64_t)(mark_missing(mapped, out, count, gone) - missing);
    return missing;
}

/* Integers of 62 bits can be added and subtracted, and those of 31 bits multiplied, in an int64
 * that cannot wrap. The offset moves such a range to start at 0. */
INLINE_KERNEL bool map_small_integers_as(enum map_op op, bool is_signed, const int64_t *restrict x,
                                         const int64_t *restrict y, const uint8_t *restrict gone,
                                         uint64_t filler, size_t count, uint64_t *restrict out)
{
    const int bits = op == MAP_MUL ? 31 : 62;
    const uint64_t offset = is_signed ? UINT64_C(1) << bits : 0;
    uint64_t large = 0, negative = 0;
    for (size_t i = 0; i < count && op != MAP_DIV; i++) {
        uint64_t present = (uint64_t)gone[i] - 1, a = x[i] & present, b = y[i] & present;
        uint64_t result = MAP_APPLY(op, a, b);
        large |= (a + offset) | (b + offset);
        negative |= result;
        out[i] = result | (filler & ~present);
    }
    return large >> (bits + is_signed) == 0 && (is_signed || !(negative & SIGN_BIT));
}

/* For a result of 64-bit integers. False if the operands are not such small integers. */
KERNEL bool map_small_integers(const struct task *task, const void *a, const void *b, size_t count,
                               void *out, uint8_t *gone, size_t *missing, struct totals *totals)
{
    const struct encoding *mapped = &task->mapped;
    _Alignas(VECTOR_BYTES) int64_t operand[2][BLOCK];
    bool small = dtype_is_64_bit_integer(mapped->type);
    for (int n = 0; small && n < 2; n++) {
        const struct encoding *input = &task->input[n];
        small = encoding_is_integer(input) &&
                (input->type != DTYPE_UINT64 || mapped->type == DTYPE_UINT64);
        const void *data = n == 0 ? a : b;
        WITH_TYPE(input->type, for (size_t i = 0; i < count; i++) operand[n][i] =
                                   element_extended(TYPE, element_load(TYPE, data, i)))
    }
    if (!small)
        return false;
    *missing = find_missing(task->input, 2, a, b, count, gone);
    WITH_OP(task->map,
            small = map_small_integers_as(OP, dtype_is_signed(mapped->type), operand[0], operand[1],
                                          gone, encoding_filler(mapped), count, out))
    if (small && mapped->markers > 0)
        totals->collisions += (int64_t)(mark_missing(mapped, out, count, gone) - *missing);
    return small;
}

KERNEL size_t map_one_by_one(const struct task *task, const void *a, const void *b, size_t count,
                             void *out, uint8_t *gone, struct totals *totals)
{
    size_t missing = 0;
    unsigned changed = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        enum map_outcome outcome =
            map_element(task, element_load(task->input[0].type, a, i),
                        element_load(task->input[1].type, b, i), &bits, &changed);
        element_store(task->mapped.type, bits, out, i);
        gone[i] = outcome == MAP_MISSING;
        missing += gone[i];
        totals->misfits += outcome == MAP_MISFIT;
        totals->collisions += outcome == MAP_COLLISION;
    }
    totals->changed += changed;
    return missing;
}

INLINE_KERNEL void copy_with_zeros_as(enum dtype type, const void *restrict from,
                                      const uint8_t *restrict gone, size_t count, void *restrict to)
{
    for (size_t i = 0; i < count; i++)
        element_store(type, element_load(type, from, i) & ((uint64_t)gone[i] - 1), to, i);
}

/* Puts the results in `kept`, unless that is null, and sums them. */
KERNEL void map_block(const struct task *task, const void *a, const void *b, size_t count,
                      void *kept, struct totals *totals)
{
    const struct encoding plain = {.type = task->mapped.type};
    _Alignas(VECTOR_BYTES) uint64_t room[BLOCK];
    uint8_t gone[BLOCK];
    void *out = kept ? kept : room;
    size_t missing = 0;
    if (map_is_native(task))
        map_floats(task, a, b, count, out);
    else if (has_like_integers(task))
        totals->misfits += map_like_integers(task, a, b, count, out);
    else if (map_suits_doubles(task))
        missing = map_in_doubles(task, a, b, count, out, gone, totals);
    else if (!map_small_integers(task, a, b, count, out, gone, &missing, totals))
        missing = map_one_by_one(task, a, b, count, out, gone, totals);
    totals->missing += (int64_t)missing;
    /* Only results that are kept have a marker. The others are zero where they are missing. */
    if (missing > 0 && kept) {
        WITH_TYPE(plain.type, copy_with_zeros_as(TYPE, kept, gone, count, room))
        out = room;
    }
    if (task->keeps)
        sum_block(&plain, out, count, totals);
}
