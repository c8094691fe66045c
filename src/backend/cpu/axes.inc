/* Reductions along axes. A strip is a row of partials laid out for vector instructions. Its lanes
 * are neighbouring cells, or, where cells are few or their steps lie side by side, neighbouring
 * steps of one cell, which are merged at the end. */

enum { STEP_LANES = 64 };

struct strip {
    _Alignas(VECTOR_BYTES) double high[BLOCK];
    double low[BLOCK];
    uint64_t key[BLOCK];
    int64_t missing[BLOCK];
};

INLINE_KERNEL void strip_clear(struct strip *strip, size_t lanes)
{
    for (size_t i = 0; i < lanes; i++) {
        strip->high[i] = strip->low[i] = 0;
        strip->key[i] = strip->missing[i] = 0;
    }
}

INLINE_KERNEL struct partial strip_lane(const struct strip *strip, enum reduction reduce, size_t i,
                                        int64_t taken)
{
    struct partial partial = {{strip->high[i]}, strip->low[i], taken - strip->missing[i]};
    if (reduce != REDUCE_SUM)
        partial.key = strip->key[i];
    return partial;
}

INLINE_KERNEL void strip_add(struct strip *restrict strip, const double *restrict values,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double high = strip->high[i], low = strip->low[i];
        bool exact = pair_add(&high, &low, values[i]);
        strip->high[i] = high;
        strip->low[i] = exact ? low : NAN;
    }
}

INLINE_KERNEL void strip_raise_as(enum dtype type, enum reduction reduce,
                                  struct strip *restrict strip, const void *restrict data,
                                  const uint8_t *restrict gone, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t key = partial_key(reduce, type, element_load(type, data, i));
        key &= (uint64_t)gone[i] - 1;
        strip->key[i] = MAX(strip->key[i], key);
    }
}

/* Takes one element into each of the first `count` lanes. */
KERNEL void strip_take(struct strip *strip, const struct task *task, const void *data, size_t count)
{
    enum dtype type = task->input[0].type;
    _Alignas(VECTOR_BYTES) double values[BLOCK];
    uint8_t gone[BLOCK];
    size_t missing = find_missing(task->input, 1, data, NULL, count, gone);
    for (size_t i = 0; i < count && missing > 0; i++)
        strip->missing[i] += gone[i];

    if (task->reduce != REDUCE_SUM) {
        WITH_TYPE(type, strip_raise_as(TYPE, task->reduce, strip, data, gone, count))
    } else if (dtype_is_64_bit_integer(type)) {
        for (int half = 0; half < 2; half++) {
            for (size_t i = 0; i < count; i++) {
                uint64_t bits = gone[i] ? 0 : element_load(DTYPE_UINT64, data, i);
                values[i] = half ? wide_upper_half(type, bits) : wide_lower_half(bits);
            }
            strip_add(strip, values, count);
        }
    } else if (type == DTYPE_FLOAT64 && missing == 0) {
        strip_add(strip, data, count);
    } else {
        widen(type, data, count, values);
        if (missing > 0)
            zero_missing(gone, count, values);
        strip_add(strip, values, count);
    }
}

INLINE_KERNEL void gather_as(enum dtype type, const void *restrict data, const struct axis_set *set,
                             uint32_t first, uint32_t count, void *restrict out)
{
    for (uint32_t done = 0; done < count;) {
        uint32_t length = MIN(count - done, set->size[0] - (first + done) % set->size[0]);
        size_t at = axis_offset(set, first + done), stride = set->stride[0];
        for (uint32_t i = 0; i < length; i++)
            element_store(type, element_load(type, data, at + i * stride), out, done + i);
        done += length;
    }
}

/* Takes `count` members of `set`, from `first` on, at `base` elements into the tile. */
KERNEL void strip_take_from(struct strip *strip, const struct task *task, const void *tile,
                            uint32_t base, const struct axis_set *set, uint32_t first,
                            uint32_t count)
{
    enum dtype type = task->input[0].type;
    const void *data = element_at(type, tile, base);
    if (set->stride[0] == 1 && first % set->size[0] + count <= set->size[0]) {
        strip_take(strip, task, element_at(type, data, axis_offset(set, first)), count);
    } else {
        _Alignas(VECTOR_BYTES) uint64_t gathered[BLOCK];
        WITH_TYPE(type, gather_as(TYPE, data, set, first, count, gathered))
        strip_take(strip, task, gathered, count);
    }
}

KERNEL void reduce_across_cells(const struct task *task, const struct axes *axes, const void *tile,
                                struct partial *partials)
{
    struct strip strip;
    for (uint32_t first = 0; first < axes->cells.count; first += BLOCK) {
        uint32_t lanes = MIN(BLOCK, axes->cells.count - first);
        strip_clear(&strip, lanes);
        for (uint32_t step = 0; step < axes->steps.count; step++)
            strip_take_from(&strip, task, tile, axis_offset(&axes->steps, step), &axes->cells,
                            first, lanes);
        for (uint32_t i = 0; i < lanes; i++)
            partials[first + i] = strip_lane(&strip, task->reduce, i, axes->steps.count);
    }
}

KERNEL void reduce_along_steps(const struct task *task, const struct axes *axes, const void *tile,
                               struct partial *partials)
{
    struct strip strip;
    uint32_t steps = axes->steps.count, lanes = MIN(STEP_LANES, steps);
    for (uint32_t cell = 0; cell < axes->cells.count; cell++) {
        struct partial total = {.count = steps};
        strip_clear(&strip, lanes);
        for (uint32_t first = 0; first < steps; first += lanes)
            strip_take_from(&strip, task, tile, axis_offset(&axes->cells, cell), &axes->steps,
                            first, MIN(lanes, steps - first));
        for (uint32_t i = 0; i < lanes; i++) {
            struct partial lane = strip_lane(&strip, task->reduce, i, 0);
            partial_merge(task->reduce, &total, &lane);
        }
        partials[cell] = total;
    }
}

KERNEL void reduce_axes(const struct task *task, const struct axes *axes, const void *tile,
                        struct partial *partials)
{
    bool long_rows = axes->steps.stride[0] == 1 && axes->steps.size[0] >= 4 * STEP_LANES;
    if (long_rows || axes->cells.count < 16)
        reduce_along_steps(task, axes, tile, partials);
    else
        reduce_across_cells(task, axes, tile, partials);
}
