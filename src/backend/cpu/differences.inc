/* Comparisons. Pairs of finite numbers go through vector loops, and the rest to difference_at. */

/* The bins serve one sum at a time. */
KERNEL void add_products_at_once(const double *x, const double *y, bool short_factors,
                                 struct exact *sum)
{
    add_products(x, y, short_factors, sum);
    flush_bins(sum);
}

KERNEL void compare_slowly(const struct task *task, const void *a, const void *b, size_t count,
                           struct totals *totals)
{
    struct differences seen = {0};
    for (size_t i = 0; i < count; i++) {
        const struct difference difference = difference_at(task, a, b, i);
        struct term term[2];
        differences_take(&seen, difference);
        for (int k = 0; k < 2 && difference.is_summed; k++) {
            const enum dtype type = task->input[k].type;
            term[k] = term_of_element(type, element_load(type, k ? b : a, i));
            exact_add(&totals[TOTALS_OF_FIRST + k].sum, term[k]);
            exact_add_product(&totals[TOTALS_OF_FIRST + k].products, term[k], term[k]);
        }
        if (difference.is_summed)
            exact_add_product(&totals[TOTALS_OF_BOTH].products, term[0], term[1]);
    }
    totals_take_differences(totals, seen);
}

/* For whole blocks of finite values. Doubles that are not negative order as signed integers. */
KERNEL void compare_finite(const struct task *task, const double *restrict x,
                           const double *restrict y, struct differences *seen)
{
    const double atol = task->atol, rtol = task->rtol;
    int64_t different = 0, absolute = 0, relative = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        const double distance = fabs(x[i] - y[i]), magnitude = fabs(y[i]);
        different += distance > atol + rtol * magnitude;
        absolute = MAX(absolute, (int64_t)bits_of_double(distance));
        relative = MAX(relative, (int64_t)bits_of_double(relative_difference(distance, magnitude)));
    }
    seen->different += (uint32_t)different;
    seen->absolute = larger_key(seen->absolute, absolute);
    seen->relative = larger_key(seen->relative, relative);
}

KERNEL bool all_below(double bound, const double *values)
{
    int64_t beyond = 0;
    for (size_t i = 0; i < BLOCK; i++)
        beyond |= !(fabs(values[i]) < bound);
    return !beyond;
}

KERNEL void compare_block(const struct task *task, const void *a, const void *b, size_t count,
                          struct totals *totals)
{
    _Alignas(VECTOR_BYTES) double room[2][BLOCK];
    const double *value[2];
    uint8_t gone[2][BLOCK];
    struct differences seen = {0};
    bool is_plain = true;
    for (int k = 0; k < 2; k++) {
        const struct encoding *input = &task->input[k];
        const size_t missing = find_missing(input, 1, k ? b : a, NULL, count, gone[k]);
        value[k] = block_of(input, false, k ? b : a, missing ? gone[k] : NULL, count, room[k]);
        /* Smaller integers differ by what a double holds. */
        if (dtype_is_64_bit_integer(input->type) && !all_below(0x1p52, value[k])) {
            compare_slowly(task, a, b, count, totals);
            return;
        }
        is_plain &= missing == 0 && (!dtype_is_float(input->type) || all_below(INFINITY, value[k]));
    }
    for (int k = 0; k < 2 && !is_plain; k++)
        value[k] = memmove(room[k], value[k], sizeof room[k]);
    for (size_t i = 0; i < count && !is_plain; i++) {
        if (gone[0][i] & gone[1][i]) {
            seen.both_missing++;
            seen.unsummed++;
        } else if (gone[0][i] | gone[1][i] | !both_finite(room[0][i], room[1][i])) {
            differences_take(&seen, difference_at(task, a, b, i));
            room[0][i] = room[1][i] = 0;
        }
    }
    compare_finite(task, value[0], value[1], &seen);
    totals_take_differences(totals, seen);

    const bool is_brief[2] = {is_short(&task->input[0], false), is_short(&task->input[1], false)};
    for (int k = 0; k < 2; k++) {
        add_doubles(value[k], TERMS_VALUES, &totals[TOTALS_OF_FIRST + k].sum);
        add_products_at_once(value[k], value[k], is_brief[k],
                             &totals[TOTALS_OF_FIRST + k].products);
    }
    add_products_at_once(value[0], value[1], is_brief[0] && is_brief[1],
                         &totals[TOTALS_OF_BOTH].products);
}
