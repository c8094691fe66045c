/* The weighted sum and mean of float32, with several evenly spaced steps at hand. As in steps.inc,
 * a cell stays in registers for all of them.
 *
 * A float32 times a float64 has at most 77 bits, so two levels nearly always hold a few such
 * products. Where they do not, planes.inc takes the steps with its three. */

INLINE_KERNEL bool suits_weighted_steps(const struct task *task)
{
    const struct encoding *values = &task->input[0], *weights = &task->input[1];
    return task->keeps == (KEEP_SUM | KEEP_PRODUCTS | KEEP_WEIGHTS) &&
           values->type == DTYPE_FLOAT32 && !values->packed &&
           (weights->type == DTYPE_FLOAT32 || weights->type == DTYPE_FLOAT64) && !weights->packed;
}

/* element_is_missing, as all ones in a lane. */
INLINE_KERNEL masks missing_lanes(enum dtype type, const struct encoding *encoding,
                                  const void *data, size_t index)
{
    masks bits, gone = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        bits[lane] = (int64_t)element_load(type, data, index + lane);
    if (encoding->nan_missing)
        gone = ((masks)load_doubles(type, data, index) & INT64_MAX) >
               (int64_t)bits_of_double(INFINITY);
    for (int m = 0; m < encoding->markers; m++)
        gone |= bits == (int64_t)encoding->marker[m];
    return gone;
}

/* Adds to a finite sum, and returns bits that any_magnitude sees unless that was exact. Taking the
 * larger term off again never rounds, so it gives the other term back only if the sum was exact.
 * Either may be the larger, so both are tried. */
INLINE_KERNEL masks add_and_check(doubles *sum, doubles value)
{
    const doubles before = *sum, after = before + value;
    *sum = after;
    return ((masks)(after - before) ^ (masks)value) | ((masks)(after - value) ^ (masks)before);
}

/* The least float32 is 2^-149, so a weight from this one on keeps a product from underflow. */
#define LEAST_WEIGHT (LEAST_EXACT_PRODUCT * 0x1p149)

struct weighted_sums {
    _Alignas(VECTOR_BYTES) double products[2][BLOCK];
    double weights[2][BLOCK];
    int64_t missing[BLOCK];
};

/* Sums from zero. False if two levels do not hold a cell, or if it is not finite. */
INLINE_KERNEL bool sum_weighted_as(enum dtype weight_type, const struct task *task,
                                   const void *const data[2], size_t count, size_t steps,
                                   size_t stride, struct weighted_sums *restrict sums)
{
    const double one = hidden_one();
    for (size_t i = 0; i < count; i += LANES) {
        doubles products[2] = {{0}}, weights[2] = {{0}};
        masks missing = {0}, left = {0};
        for (size_t step = 0, at = i; step < steps; step++, at += stride) {
            const masks gone = missing_lanes(DTYPE_FLOAT32, &task->input[0], data[0], at) |
                               missing_lanes(weight_type, &task->input[1], data[1], at);
            const doubles x = (doubles)((masks)load_doubles(DTYPE_FLOAT32, data[0], at) & ~gone),
                          w = (doubles)((masks)load_doubles(weight_type, data[1], at) & ~gone),
                          product = x * w;
            missing -= gone;
            left |= add_and_check(&weights[1], add_exactly(&weights[0], w, one));
            left |= add_and_check(&products[1], add_exactly(&products[0], product, one));
            if (weight_type == DTYPE_FLOAT32)
                continue;
            doubles error;
            for (size_t lane = 0; lane < LANES; lane++)
                error[lane] = fma(x[lane], w[lane], -product[lane]);
            left |= add_and_check(&products[1], error);
            left |= (masks)w & ((doubles)((masks)w & INT64_MAX) < LEAST_WEIGHT);
        }
        if (any_magnitude(left))
            return false;
        for (int k = 0; k < 2; k++) {
            *(doubles *)(sums->products[k] + i) = products[k];
            *(doubles *)(sums->weights[k] + i) = weights[k];
        }
        *(masks *)(sums->missing + i) = missing;
    }
    return true;
}

/* Adds `steps` rows of `count` values and weights, a multiple of LANES, to a row of cells. If it
 * returns false, it has added nothing. */
KERNEL bool add_weighted_steps(const struct task *task, const struct cells *row,
                               const void *const data[2], size_t count, size_t steps, size_t stride)
{
    struct weighted_sums sums;
    if (!(task->input[1].type == DTYPE_FLOAT32
              ? sum_weighted_as(DTYPE_FLOAT32, task, data, count, steps, stride, &sums)
              : sum_weighted_as(DTYPE_FLOAT64, task, data, count, steps, stride, &sums)))
        return false;
    for (int k = 0; k < 2; k++) {
        add_to_planes(PRODUCT_LEVELS, row->plane + PLANE_PRODUCTS, k, sums.products[k], count);
        add_to_planes(SUM_LEVELS, row->plane + PLANE_SUM, k, sums.weights[k], count);
    }
    int64_t *restrict missing = row->plane[PLANE_MISSING];
    for (size_t i = 0; i < count && missing; i++)
        missing[i] += sums.missing[i];
    return true;
}
