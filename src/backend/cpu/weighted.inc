/* The weighted sum and mean of float32, with several evenly spaced steps at hand. As in steps.inc,
 * a cell stays in registers for all of them.
 *
 * A float32 times a float64 has at most 77 bits, so two levels nearly always hold a few such
 * products. Where they do not, planes.inc takes the steps with its three. */

INLINE_KERNEL bool suits_weighted_steps(const struct task *task)
{
    const struct encoding *values = &task->input[0], *weights = &task->input[1];
    return task->keeps == KEEP_WEIGHTED_MEAN && values->type == DTYPE_FLOAT32 && !values->packed &&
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

/* Two levels as in sum.inc, for up to eight terms in each lane.
 *
 * Let the terms' magnitudes add up to less than 2^(e+1). An upper level that starts at 12 * 2^e
 * stays in its binade, and leaves about 2^(e-50) of a term at most. Eight such rests stay below
 * 2^(e-46), so the lower level adds them exactly if they are multiples of 2^(e-99). That holds for
 * a term of b bits from 2^(e-99+b) on. */
struct two_levels {
    doubles start, upper, lower;
    doubles least; /* of the terms that they hold, apart from zero */
};
_Static_assert(STEPS_AT_ONCE <= 8, "the lower level has room for eight rests");

INLINE_KERNEL struct two_levels levels_for(doubles sum_of_magnitudes, int bits)
{
    const doubles power = (doubles)((masks)sum_of_magnitudes & (int64_t)bits_of_double(INFINITY));
    return (struct two_levels){
        .start = 12 * power, .upper = 12 * power, .least = ldexp(1, bits - 99) * power};
}

/* Returns the part of the term that the upper level took. The caller adds the rest to the lower. */
INLINE_KERNEL doubles add_to_upper(struct two_levels *levels, doubles term, double one)
{
    const doubles before = levels->upper;
    levels->upper += term;
    return subtract(levels->upper, before, one);
}

/* Bits that any_magnitude sees if a term is too small for the levels. */
INLINE_KERNEL masks too_small(const struct two_levels *levels, doubles term)
{
    return (masks)term & (magnitude_of(term) < levels->least);
}

/* The least float32 is 2^-149, so a weight from this one on keeps a product from underflow. */
#define LEAST_WEIGHT (LEAST_EXACT_PRODUCT * 0x1p149)

struct weighted_sums {
    _Alignas(VECTOR_BYTES) double products[2][BLOCK];
    double weights[2][BLOCK];
    int64_t missing[BLOCK];
};

/* The steps of a vector of cells, with zeros for what is missing. */
struct weighted_terms {
    doubles x[STEPS_AT_ONCE], w[STEPS_AT_ONCE];
    doubles all_products, all_weights; /* the sums of their magnitudes */
};

struct level_sums {
    doubles products[2], weights[2];
};

/* False if a term may be too small for its levels, or is not finite. */
INLINE_KERNEL bool sum_in_fixed_levels(enum dtype weight_type, const struct weighted_terms *terms,
                                       size_t steps, double one, struct level_sums *sums)
{
    const int weight_bits = weight_type == DTYPE_FLOAT32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    struct two_levels products = levels_for(terms->all_products, FLT_MANT_DIG + weight_bits),
                      weights = levels_for(terms->all_weights, weight_bits);
    weights.least += LEAST_WEIGHT;
    masks unfit = ~((products.start < INFINITY) & (weights.start < INFINITY));
    for (size_t step = 0; step < steps; step++) {
        const doubles x = terms->x[step], w = terms->w[step], product = x * w,
                      taken = add_to_upper(&products, product, one);
        doubles rest = product - taken;
        for (size_t lane = 0; lane < LANES && weight_type == DTYPE_FLOAT64; lane++)
            rest[lane] = fma(x[lane], w[lane], -taken[lane]);
        products.lower += rest;
        weights.lower += w - add_to_upper(&weights, w, one);
        unfit |= too_small(&products, product) | too_small(&weights, w);
    }
    *sums = (struct level_sums){{products.upper - products.start, products.lower},
                                {weights.upper - weights.start, weights.lower}};
    return !any_magnitude(unfit);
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

/* Slower, but it is false only if something was really lost, or is not finite. Skewed data, such as
 * rain, needs it for a few cells in most rows. */
INLINE_KERNEL bool sum_with_checks(enum dtype weight_type, const struct weighted_terms *terms,
                                   size_t steps, double one, struct level_sums *sums)
{
    masks lost = {0};
    *sums = (struct level_sums){0};
    for (size_t step = 0; step < steps; step++) {
        const doubles x = terms->x[step], w = terms->w[step], product = x * w;
        lost |= add_and_check(&sums->weights[1], add_exactly(&sums->weights[0], w, one));
        lost |= add_and_check(&sums->products[1], add_exactly(&sums->products[0], product, one));
        if (weight_type == DTYPE_FLOAT32)
            continue;
        doubles error;
        for (size_t lane = 0; lane < LANES; lane++)
            error[lane] = fma(x[lane], w[lane], -product[lane]);
        lost |= add_and_check(&sums->products[1], error);
        lost |= (masks)w & (magnitude_of(w) < LEAST_WEIGHT);
    }
    return !any_magnitude(lost);
}

/* Sums from zero. False if two levels do not hold a cell, or if it is not finite. */
INLINE_KERNEL bool sum_weighted_as(enum dtype weight_type, const struct task *task,
                                   const void *const data[2], size_t count, size_t steps,
                                   size_t stride, struct weighted_sums *restrict sums)
{
    const double one = hidden_one();
    for (size_t i = 0; i < count; i += LANES) {
        struct weighted_terms terms;
        struct level_sums levels;
        masks missing = {0};
        terms.all_products = terms.all_weights = (doubles){0};
        for (size_t step = 0, at = i; step < steps; step++, at += stride) {
            const masks gone = missing_lanes(DTYPE_FLOAT32, &task->input[0], data[0], at) |
                               missing_lanes(weight_type, &task->input[1], data[1], at);
            terms.x[step] = (doubles)((masks)load_doubles(DTYPE_FLOAT32, data[0], at) & ~gone);
            terms.w[step] = (doubles)((masks)load_doubles(weight_type, data[1], at) & ~gone);
            missing -= gone;
            terms.all_products += magnitude_of(terms.x[step] * terms.w[step]);
            terms.all_weights += magnitude_of(terms.w[step]);
        }
        if (!sum_in_fixed_levels(weight_type, &terms, steps, one, &levels) &&
            !sum_with_checks(weight_type, &terms, steps, one, &levels))
            return false;
        for (int k = 0; k < 2; k++) {
            *(doubles *)(sums->products[k] + i) = levels.products[k];
            *(doubles *)(sums->weights[k] + i) = levels.weights[k];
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
