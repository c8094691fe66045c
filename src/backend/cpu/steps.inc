/* The commonest reductions along axes: the sum of float32 or float64, and the squares of
 * float32, with several evenly spaced steps at hand and none missing. A cell stays in registers for
 * all of them. */

enum { LEAST_STEPS = 3, COLUMNS = 2 * LANES }; /* with fewer steps, planes.inc is as quick */
enum { STEPS_AT_ONCE = 8 }; /* more would be more streams than the caches follow */

INLINE_KERNEL bool suits_steps(const struct task *task)
{
    const struct encoding *input = &task->input[0];
    return (input->type == DTYPE_FLOAT64 && task->keeps == KEEP_SUM) ||
           (input->type == DTYPE_FLOAT32 &&
            (task->keeps | KEEP_PRODUCTS) == (KEEP_SUM | KEEP_PRODUCTS));
}

KERNEL bool steps_are_whole(const struct encoding *input, const void *data, size_t count,
                            size_t steps, size_t stride)
{
    bool whole = true;
    for (size_t step = 0; whole && step < steps && encoding_has_missing(input); step++)
        whole = !any_missing(input, element_at(input->type, data, step * stride), count);
    return whole;
}

INLINE_KERNEL doubles load_doubles(enum dtype type, const void *data, size_t index)
{
    if (type == DTYPE_FLOAT64)
        return *(const doubles *)((const double *)data + index);
    doubles values = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        values[lane] = ((const float *)data)[index + lane];
    return values;
}

/* two_sum */
INLINE_KERNEL doubles add_exactly(doubles *sum, doubles value, double one)
{
    doubles before = *sum, after = before + value, taken = subtract(after, before, one);
    *sum = after;
    return subtract(before, after - taken, one) + subtract(value, taken, one);
}

struct sums {
    _Alignas(VECTOR_BYTES) double first[BLOCK];
    double second[BLOCK], lost[BLOCK];
};

/* Goes on from the plane in level 0, and from zero in the rest. Squares always reach level 1. */
INLINE_KERNEL void add_steps_as(enum dtype type, bool squared, void *const *plane, const void *data,
                                size_t count, size_t steps, size_t stride, struct sums *sums)
{
    const double one = hidden_one(), *start = plane[0];
    for (size_t i = 0; i < count; i += COLUMNS) {
        doubles first[2], second[2] = {{0}}, lost[2] = {{0}};
        for (int k = 0; k <= squared; k++)
            prefetch_ahead((double *)plane[k] + i, COLUMNS * sizeof(double));
        for (size_t c = 0; c < 2; c++)
            first[c] = load_doubles(DTYPE_FLOAT64, start, i + c * LANES);
        for (size_t step = 0, at = i; step < steps; step++, at += stride) {
            if (!squared)
                prefetch_ahead(element_at(type, data, at), COLUMNS * dtype_size(type));
#pragma GCC unroll 2
            for (size_t c = 0; c < 2; c++) {
                doubles value = load_doubles(type, data, at + c * LANES);
                if (squared)
                    value *= value;
                doubles rest = add_exactly(&first[c], value, one);
                lost[c] += magnitude_of(add_exactly(&second[c], rest, one));
            }
        }
        for (size_t c = 0; c < 2; c++) {
            *(doubles *)(sums->first + i + c * LANES) = first[c];
            *(doubles *)(sums->second + i + c * LANES) = second[c];
            *(doubles *)(sums->lost + i + c * LANES) = lost[c];
        }
    }
}

KERNEL uint64_t bits_set(const double *values, size_t count)
{
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= bits_of_double(values[i]);
    return any & ~SIGN_BIT;
}

KERNEL bool may_overflow(const double *values, size_t count, size_t steps, size_t stride)
{
    int64_t any = 0;
    for (size_t step = 0; step < steps; step++)
        for (size_t i = 0; i < count; i++)
            any |= can_overflow(values[step * stride + i]);
    return any;
}

/* Adds `steps` rows of `count` elements, a multiple of COLUMNS, to the planes of a sum, or with
 * `squared` to those of the products. If it returns false, a float64 may have overflowed, and it
 * has added nothing. */
KERNEL bool add_steps(void *const *plane, enum dtype type, bool squared, const void *data,
                      size_t count, size_t steps, size_t stride)
{
    const int levels = squared ? PRODUCT_LEVELS : SUM_LEVELS;
    struct sums sums;
    if (count == 0)
        return true;
    if (type == DTYPE_FLOAT64)
        add_steps_as(DTYPE_FLOAT64, false, plane, data, count, steps, stride, &sums);
    else if (squared)
        add_steps_as(DTYPE_FLOAT32, true, plane, data, count, steps, stride, &sums);
    else
        add_steps_as(DTYPE_FLOAT32, false, plane, data, count, steps, stride, &sums);
    uint64_t any_lost = bits_set(sums.lost, count);
    if (any_lost >= bits_of_double(INFINITY)) {
        if (type == DTYPE_FLOAT64 && may_overflow(data, count, steps, stride))
            return false;
        for (size_t i = 0; i < count; i++) {
            sums.second[i] = is_finite(sums.first[i]) ? sums.second[i] : 0;
            sums.lost[i] = is_finite(sums.first[i]) ? sums.lost[i] : 0;
        }
        any_lost = bits_set(sums.lost, count);
    }
    memcpy(plane[0], sums.first, count * sizeof(double));
    if (bits_set(sums.second, count))
        add_to_planes(levels, plane, 1, sums.second, count);
    if (any_lost)
        add_plainly(plane[levels], sums.lost, count);
    return true;
}
