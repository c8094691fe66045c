/* Adding to a row of cells, one plane at a time. This is running_add and cell_take turned inside
 * out, so that each loop is vectorised, and so that a plane is not touched while nothing reaches
 * it. A row has at most BLOCK cells. */

/* Leaves in `rest` what the level rounded off, and returns all the bits that are set in those. */
KERNEL uint64_t add_to_level(double *restrict level, const double *restrict values, size_t count,
                             double *restrict rest)
{
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++) {
        rest[i] = two_sum(&level[i], values[i]);
        any |= bits_of_double(rest[i]);
    }
    return any & ~SIGN_BIT;
}

/* A sum overflows only by a finite value of half the last unit of the largest double, or more. */
INLINE_KERNEL bool can_overflow(double value)
{
    bool huge = fabs(value) >= 0x1p970;
    return huge & is_finite(value);
}

/* Does what two_sum_of_any does, after the fact. A rest that is not finite comes of an overflow or
 * of a term that is not finite. */
KERNEL uint64_t drop_rests_of_not_finite(const double *restrict values, size_t count,
                                         double *restrict rest)
{
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++) {
        bool finite = is_finite(rest[i]);
        rest[i] = (finite | can_overflow(values[i])) ? rest[i] : 0;
        any |= bits_of_double(rest[i]);
    }
    return any & ~SIGN_BIT;
}

KERNEL void add_plainly(double *restrict plane, const double *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        plane[i] += values[i];
}

KERNEL void add_magnitudes(double *restrict lost, const double *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lost[i] += fabs(values[i]);
}

/* A sum that has only its level 0 is one that cannot round. */
INLINE_KERNEL void add_to_planes(int levels, void *const *plane, int first, const double *values,
                                 size_t count)
{
    _Alignas(VECTOR_BYTES) double rest[2][BLOCK];
    /* The next cells of a large band are in another core's cache, or in none. */
    if (first == 0)
        prefetch_ahead(plane[0], count * sizeof(double));
    if (!plane[1]) {
        add_plainly(plane[0], values, count);
        return;
    }
    for (int k = first; k < levels; k++) {
        uint64_t any = add_to_level(plane[k], values, count, rest[k % 2]);
        if (k == 0 && any >= bits_of_double(INFINITY))
            any = drop_rests_of_not_finite(values, count, rest[0]);
        if (!any)
            return;
        values = rest[k % 2];
    }
    add_magnitudes(plane[levels], values, count);
}

KERNEL void add_products_to_planes(void *const *plane, const double *restrict x,
                                   const double *restrict y, bool short_factors, size_t count)
{
    _Alignas(VECTOR_BYTES) double terms[BLOCK];
    for (size_t i = 0; i < count; i++)
        terms[i] = x[i] * y[i];
    add_to_planes(PRODUCT_LEVELS, plane, 0, terms, count);
    if (short_factors || !plane[1])
        return;
    uint64_t any_loss = 0;
    for (size_t i = 0; i < count; i++) {
        terms[i] = product_error(x[i], y[i]);
        any_loss |= bits_of_double(product_loss(x[i], y[i]));
    }
    add_to_planes(PRODUCT_LEVELS, plane, 1, terms, count);
    for (size_t i = 0; any_loss && i < count; i++)
        ((double *)plane[PRODUCT_LEVELS])[i] += product_loss(x[i], y[i]);
}

/* `flip` is all ones for the lowest, whose keys are complemented. */
KERNEL void raise_keys(uint64_t *restrict plane, uint64_t flip, const double *restrict values,
                       const uint8_t *restrict gone, size_t count)
{
    for (size_t i = 0; i < count && !gone; i++)
        plane[i] =
            larger_key(plane[i], values[i] != values[i] ? NAN_KEY : key_of_real(values[i]) ^ flip);
    for (size_t i = 0; i < count && gone; i++) {
        uint64_t key = values[i] != values[i] ? NAN_KEY : key_of_real(values[i]) ^ flip;
        plane[i] = larger_key(plane[i], key & ((uint64_t)gone[i] - 1));
    }
}

/* The keys of 64-bit integers are not those of doubles. */
KERNEL void raise_integer_keys(uint64_t *restrict plane, uint64_t flip,
                               const uint64_t *restrict bits, const uint8_t *restrict gone,
                               size_t count)
{
    for (size_t i = 0; i < count && !gone; i++)
        plane[i] = larger_key(plane[i], bits[i] ^ flip);
    for (size_t i = 0; i < count && gone; i++)
        plane[i] = larger_key(plane[i], (bits[i] ^ flip) & ((uint64_t)gone[i] - 1));
}

KERNEL void take_one_by_one(const struct task *task, const struct cells *row,
                            const void *const *input, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct cell cell = cell_load(task->keeps, row, i);
        cell_take(KEEP_ANY | KEEP_MOMENTS, &cell, task, step_load(KEEP_ANY, task, input, i));
        cell_store(task->keeps, &cell, row, i);
    }
}

/* The sum of large 64-bit integers, as that of their upper and lower 32 bits. */
KERNEL void add_integer_halves(void *const *plane, enum dtype type, const uint64_t *bits,
                               const uint8_t *gone, size_t count)
{
    _Alignas(VECTOR_BYTES) double half[2][BLOCK];
    for (size_t i = 0; i < count; i++) {
        half[0][i] = upper_half(type, bits[i]);
        half[1][i] = lower_half(bits[i]);
    }
    for (int i = 0; i < 2; i++) {
        if (gone)
            zero_missing(gone, count, half[i]);
        add_to_planes(SUM_LEVELS, plane, 0, half[i], count);
    }
}

/* What (high + low) and its square have beyond what `high` has added. */
KERNEL void add_lower_halves(unsigned keeps, const struct cells *row, const double *high,
                             const double *low, size_t count)
{
    _Alignas(VECTOR_BYTES) double twice[BLOCK];
    if (keeps & KEEP_SUM)
        add_to_planes(SUM_LEVELS, row->plane + PLANE_SUM, 1, low, count);
    if (!(keeps & KEEP_PRODUCTS))
        return;
    for (size_t i = 0; i < count; i++)
        twice[i] = low[i] != 0 ? high[i] : 0;
    for (int i = 0; i < 2; i++)
        add_products_to_planes(row->plane + PLANE_PRODUCTS, twice, low, false, count);
    add_products_to_planes(row->plane + PLANE_PRODUCTS, low, low, false, count);
}

/* Adds weight * value * again, as running_add_weighted_square does. */
KERNEL void add_weighted_squares(void *const *plane, const double *weight, const double *value,
                                 const double *again, size_t count)
{
    _Alignas(VECTOR_BYTES) double product[2][BLOCK];
    double *restrict lost = plane[PRODUCT_LEVELS];
    for (size_t i = 0; i < count; i++) {
        product[0][i] = weight[i] * value[i];
        product[1][i] = product_error(weight[i], value[i]);
        lost[i] += weighted_square_loss(weight[i], value[i], again[i]);
    }
    for (int i = 0; i < 2; i++)
        add_products_to_planes(plane, product[i], again, false, count);
}

/* What the lower halves of values and weights add beyond the upper ones, `x` and `w`. As in
 * cell_take, they add no products where either of those is not finite. */
KERNEL void add_lower_weighted(const struct task *task, const struct cells *row,
                               const void *const *input, const double *x, const double *w,
                               const uint8_t *gone, size_t count)
{
    _Alignas(VECTOR_BYTES) double value[2][BLOCK], weight[2][BLOCK];
    const int weight_halves = task->inputs > LOWER_WEIGHTS ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        const bool finite = both_finite(x[i], w[i]);
        value[0][i] = finite ? x[i] : 0;
        weight[0][i] = finite ? w[i] : 0;
    }
    for (int k = 0; k < weight_halves; k++) {
        double *lower = k ? weight[1] : value[1];
        memcpy(lower, input[LOWER_VALUES + k], count * sizeof *lower);
        if (gone)
            zero_missing(gone, count, lower);
    }
    if (weight_halves == 2)
        add_to_planes(SUM_LEVELS, row->plane + PLANE_SUM, 1, weight[1], count);
    for (int j = 0; j < weight_halves; j++) {
        for (int i = 0; i < 2; i++) {
            if (i + j > 0)
                add_products_to_planes(row->plane + PLANE_PRODUCTS, value[i], weight[j], false,
                                       count);
            for (int k = i + j == 0; k < 2 && task->keeps & KEEP_WEIGHTED_SQUARES; k++)
                add_weighted_squares(row->plane + PLANE_SQUARES, weight[j], value[i], value[k],
                                     count);
        }
    }
}

/* Weights such as cosines reach every level, so here one loop takes them all: the planes of the
 * weights' sum, and then those of the products. */
KERNEL void add_weighted(double *restrict s0, double *restrict s1, double *restrict s2,
                         double *restrict p0, double *restrict p1, double *restrict p2,
                         double *restrict p3, const double *restrict x, const double *restrict y,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct running sum = {{s0[i], s1[i], 0}, s2[i]}, products = {{p0[i], p1[i], p2[i]}, p3[i]};
        running_add(SUM_LEVELS, &sum, 0, y[i]);
        running_add_product(&products, x[i], y[i]);
        s0[i] = sum.level[0], s1[i] = sum.level[1], s2[i] = sum.lost;
        p0[i] = products.level[0], p1[i] = products.level[1], p2[i] = products.level[2],
        p3[i] = products.lost;
    }
}

/* The indices are 64-bit integers. */
INLINE_KERNEL void take_indexed_as(enum dtype type, const struct task *task,
                                   const struct cells *row, const void *data,
                                   const uint64_t *restrict index, const uint8_t *restrict gone,
                                   size_t count)
{
    uint64_t *restrict highest = row->plane[PLANE_HIGHEST], *restrict at = row->plane[PLANE_AT];
    const unsigned keeps = task->keeps;
    for (size_t i = 0; i < count; i++) {
        const uint64_t present = (uint64_t)gone[i] - 1,
                       key = indexed_key(keeps, type, element_load(type, data, i)) & present;
        at[i] = at_of_highest(highest[i], at[i], key, ~index[i] & present);
        highest[i] = larger_key(highest[i], key);
    }
}

KERNEL void row_take_indexed(const struct task *task, const struct cells *row,
                             const void *const *input, size_t count)
{
    const void *a = input[0], *b = input[1];
    uint64_t *restrict missing = row->plane[PLANE_MISSING];
    uint8_t gone[BLOCK];
    if (find_missing(task->input, 1, a, NULL, count, gone) > 0)
        for (size_t i = 0; i < count; i++)
            missing[i] += gone[i];
    WITH_TYPE(task->input[0].type, take_indexed_as(TYPE, task, row, a, b, gone, count))
}

/* Takes one element into each of a row's first `count` cells. */
KERNEL void row_take(const struct task *task, const struct cells *row, const void *const *input,
                     size_t count)
{
    const bool paired = task->inputs > 1;
    const struct encoding *first = &task->input[0], *last = &task->input[paired];
    const unsigned keeps = task->keeps & ~(task->keeps & KEEP_WEIGHTS ? KEEP_HALVES : 0);
    const void *a = input[0], *b = input[1];
    _Alignas(VECTOR_BYTES) double x_room[BLOCK], y_room[BLOCK];
    uint8_t marks[BLOCK];
    const uint8_t *gone =
        row->plane[PLANE_MISSING] && find_missing(task->input, 1 + paired, a, b, count, marks) > 0
            ? marks
            : NULL;
    const double *x = values_of(first, paired, a, gone, count, x_room);
    const double *y = paired ? values_of(last, true, b, gone, count, y_room) : x;
    bool exact = values_are_exact(first->type, x, count) &&
                 (!paired || values_are_exact(last->type, y, count));
    if (!exact && task->keeps & KEEP_PRODUCTS) {
        take_one_by_one(task, row, input, count);
        return;
    }

    uint64_t *restrict missing = row->plane[PLANE_MISSING], *restrict nans = row->plane[PLANE_NANS];
    for (size_t i = 0; i < count && gone; i++)
        missing[i] += gone[i];
    for (size_t i = 0; i < count && nans; i++)
        nans[i] += x[i] != x[i];
    if (keeps_weighted_halves(task->keeps))
        add_lower_weighted(task, row, input, x, y, gone, count);
    if (keeps == KEEP_WEIGHTED_MEAN && last->type == DTYPE_FLOAT64) {
        void *const *s = row->plane + PLANE_SUM, *const *p = row->plane + PLANE_PRODUCTS;
        add_weighted(s[0], s[1], s[2], p[0], p[1], p[2], p[3], x, y, count);
        return;
    }
    if (task->keeps & KEEP_SUM && exact)
        add_to_planes(SUM_LEVELS, row->plane + PLANE_SUM, 0, task->keeps & KEEP_WEIGHTS ? y : x,
                      count);
    else if (task->keeps & KEEP_SUM)
        add_integer_halves(row->plane + PLANE_SUM, first->type, a, gone, count);
    if (task->keeps & KEEP_PRODUCTS)
        add_products_to_planes(row->plane + PLANE_PRODUCTS, x, keeps & KEEP_HALVES ? x : y,
                               is_short(first, paired) && is_short(last, paired), count);
    if (keeps & KEEP_HALVES)
        add_lower_halves(task->keeps, row, x, y, count);
    if (task->keeps & KEEP_WEIGHTED_SQUARES)
        add_weighted_squares(row->plane + PLANE_SQUARES, y, x, x, count);
    if (task->keeps & KEEP_MOMENTS) {
        add_to_planes(SUM_LEVELS, row->plane + PLANE_SECOND_SUM, 0, y, count);
        add_products_to_planes(row->plane + PLANE_SQUARES, x, x, is_short(first, true), count);
        add_products_to_planes(row->plane + PLANE_SECOND_SQUARES, y, y, is_short(last, true),
                               count);
    }
    for (int p = PLANE_LOWEST; p <= PLANE_HIGHEST; p++) {
        uint64_t flip = p == PLANE_LOWEST ? UINT64_MAX : 0;
        if (row->plane[p] && dtype_is_64_bit_integer(first->type))
            raise_integer_keys(row->plane[p], flip ^ element_key(first->type, 0), a, gone, count);
        else if (row->plane[p])
            raise_keys(row->plane[p], flip, x, gone, count);
    }
}

INLINE_KERNEL void merge_planes(int levels, void *const *into, void *const *from, size_t count)
{
    for (int k = 0; k < levels; k++)
        if (from[k])
            add_to_planes(levels, into, k, from[k], count);
    if (from[levels])
        add_plainly(into[levels], from[levels], count);
}

/* `into` has at least the planes of `from`. */
KERNEL void row_merge(const struct cells *into, const struct cells *from, size_t count)
{
    merge_planes(SUM_LEVELS, into->plane + PLANE_SUM, from->plane + PLANE_SUM, count);
    merge_planes(PRODUCT_LEVELS, into->plane + PLANE_PRODUCTS, from->plane + PLANE_PRODUCTS, count);
    merge_planes(PRODUCT_LEVELS, into->plane + PLANE_SQUARES, from->plane + PLANE_SQUARES, count);
    merge_planes(SUM_LEVELS, into->plane + PLANE_SECOND_SUM, from->plane + PLANE_SECOND_SUM, count);
    merge_planes(PRODUCT_LEVELS, into->plane + PLANE_SECOND_SQUARES,
                 from->plane + PLANE_SECOND_SQUARES, count);
    uint64_t *at = into->plane[PLANE_AT];
    for (size_t i = 0; i < count && at; i++)
        at[i] = at_of_highest(plane_word(into->plane[PLANE_HIGHEST], i), at[i],
                              plane_word(from->plane[PLANE_HIGHEST], i),
                              plane_word(from->plane[PLANE_AT], i));
    for (int p = PLANE_LOWEST; p < PLANE_AT; p++) {
        uint64_t *restrict target = into->plane[p];
        const uint64_t *restrict source = from->plane[p];
        for (size_t i = 0; i < count && source && p <= PLANE_HIGHEST; i++)
            target[i] = larger_key(target[i], source[i]);
        for (size_t i = 0; i < count && source && p > PLANE_HIGHEST; i++)
            target[i] += source[i];
    }
}

/* Zeros are passed over, so that a plane which nothing has reached still takes no memory. */
KERNEL void merge_cells(const struct cells *into, const struct cells *from, size_t count)
{
    static const uint64_t zeros[BLOCK];
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t some = MIN(BLOCK, count - first);
        struct cells target = cells_from(into, first), source = cells_from(from, first);
        for (int p = 0; p < PLANE_COUNT; p++)
            if (source.plane[p] && memcmp(source.plane[p], zeros, some * sizeof *zeros) == 0)
                source.plane[p] = NULL;
        row_merge(&target, &source, some);
    }
}
