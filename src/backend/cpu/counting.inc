/* Counting into tables, in the order in which the elements lie. */

/* Elements of one cell or with `across` of one cell each. */
struct counted_row {
    const void *data;
    size_t count, cell;
    bool across;
};

/* Sets `skipped` for the keys that lie below a cell's first prefix or above its last. */
INLINE_KERNEL void skip_others_as(enum dtype type, const struct counting *counting,
                                  const void *restrict data, struct counted_row row,
                                  uint8_t *restrict skipped)
{
    const enum dtype word =
        dtype_size(type) == 8 || counting->word == DTYPE_UINT64 ? DTYPE_UINT64 : DTYPE_UINT32;
    const void *restrict first = element_at(word, counting->bounds, row.cell);
    const void *restrict last = element_at(word, first, (counting->tables - 1) * counting->stride);
    const uint64_t flip = counting->flip, lowest = element_load(word, first, 0),
                   highest = element_load(word, last, 0);
    const int unknown = 8 * (int)dtype_size(type) - counting->known_bits;
    for (size_t i = 0; i < row.count && !row.across; i++)
        skipped[i] |= ((sort_key(type, element_load(type, data, i)) ^ flip) >> unknown) - lowest >
                      highest - lowest;
    for (size_t i = 0; i < row.count && row.across && word == DTYPE_UINT32; i++) {
        const uint32_t prefix =
            (uint32_t)(sort_key(type, element_load(type, data, i)) ^ flip) >> unknown;
        skipped[i] |=
            (prefix < ((const uint32_t *)first)[i]) | (prefix > ((const uint32_t *)last)[i]);
    }
    for (size_t i = 0; i < row.count && row.across && word == DTYPE_UINT64; i++) {
        const uint64_t prefix = (sort_key(type, element_load(type, data, i)) ^ flip) >> unknown;
        skipped[i] |=
            (prefix < ((const uint64_t *)first)[i]) | (prefix > ((const uint64_t *)last)[i]);
    }
}

/* The copies tell the compiler that no counter is one of their members, and which are constants. */
INLINE_KERNEL void count_all_as(enum counting_mode mode, enum dtype type, enum dtype word,
                                const struct counting *shared, const struct encoding *stored,
                                struct counted_row row, const uint8_t *skipped)
{
    const struct encoding unmarked = {type, .packed = stored->packed, .scale = stored->scale,
                                      .offset = stored->offset};
    struct counting counting = *shared;
    counting.word = word;
    counting.known_bits = 0;
    for (size_t i = 0, cell = row.cell; i < row.count; i++, cell += row.across)
        if (!skipped[i])
            counting_take(mode, type, &counting, &unmarked, element_load(type, row.data, i), cell);
}

/* Each step of bin_counter has a loop of its own, so that it can be vectorised. A histogram has one
 * cell. */
KERNEL void count_values(const struct counting *shared, const double *value, struct counted_row row,
                         const uint8_t *skipped)
{
    const struct counting counting = *shared;
    uint64_t *const words = (uint64_t *)counting.words + row.cell;
    int32_t edge[BLOCK];
    uint32_t counter[BLOCK];
    if (bins_are_even(&counting)) {
        for (size_t i = 0; i < row.count; i++)
            edge[i] = nearest_edge(&counting, value[i]);
    } else {
        memset(edge, 0, row.count * sizeof *edge);
        for (int32_t left = edge_count(&counting); left > 1; left -= left / 2)
            for (size_t i = 0; i < row.count; i++)
                edge[i] = halve_edges(&counting, edge[i], left, value[i]);
    }
    for (size_t i = 0; i < row.count; i++)
        counter[i] = counter_beside_edge(&counting, edge[i], value[i]);
    for (size_t i = 0; i < row.count; i++)
        words[counter[i] * counting.stride] += !skipped[i];
}

INLINE_KERNEL void count_bins_as(enum dtype type, const struct counting *counting,
                                 const struct encoding *stored, struct counted_row row,
                                 const uint8_t *skipped)
{
    double value[BLOCK];
    for (size_t i = 0; i < row.count; i++)
        value[i] = encoding_unpack(stored, element_real(type, element_load(type, row.data, i)));
    count_values(counting, value, row, skipped);
}

INLINE_KERNEL void count_first_pass_as(enum dtype type, const struct counting *counting,
                                       const struct encoding *stored, struct counted_row row,
                                       const uint8_t *skipped)
{
    const bool is_narrow = dtype_size(type) < 8 && counting->word == DTYPE_UINT32;
    if (counting->mode == COUNT_BINS)
        count_bins_as(type, counting, stored, row, skipped);
    else if (counting->mode == COUNT_DIGITS)
        is_narrow ? count_all_as(COUNT_DIGITS, type, DTYPE_UINT32, counting, stored, row, skipped)
                  : count_all_as(COUNT_DIGITS, type, DTYPE_UINT64, counting, stored, row, skipped);
    else
        is_narrow ? count_all_as(COLLECT_KEYS, type, DTYPE_UINT32, counting, stored, row, skipped)
                  : count_all_as(COLLECT_KEYS, type, DTYPE_UINT64, counting, stored, row, skipped);
}

/* For up to BLOCK elements that lie side by side. A later pass wants few of them. */
KERNEL void count_block(const struct counting *counting, const struct encoding *stored,
                        struct counted_row row)
{
    uint8_t skipped[BLOCK];
    find_missing(stored, 1, row.data, NULL, row.count, skipped);
    if (counting->known_bits == 0) {
        WITH_TYPE(stored->type, count_first_pass_as(TYPE, counting, stored, row, skipped))
        return;
    }
    WITH_TYPE(stored->type, skip_others_as(TYPE, counting, row.data, row, skipped))
    for (const uint8_t *at = skipped; (at = memchr(at, 0, skipped + row.count - at)); at++)
        counting_take(counting->mode, stored->type, counting, stored,
                      element_load(stored->type, row.data, at - skipped),
                      row.cell + (row.across ? at - skipped : 0));
}

KERNEL void count_row(const struct counting *counting, const struct encoding *stored,
                      struct counted_row row, size_t stride)
{
    const size_t most = stride == 1 ? BLOCK : 1;
    for (size_t done = 0; done < row.count; done += most)
        count_block(counting, stored,
                    (struct counted_row){element_at(stored->type, row.data, done * stride),
                                         MIN(most, row.count - done),
                                         row.cell + (row.across ? done : 0), row.across});
}

/* The launch's cells from `first` to `end`. */
KERNEL void count_stripe(const struct kernel_args *args, uint32_t first, uint32_t end)
{
    const struct counting counting = counting_from(&args->counting, args->first_cell);
    const struct encoding *stored = &args->task->input[0];
    const struct axis_set *cells = &args->axes->cells, *steps = &args->axes->steps;
    const bool across =
        steps->count == 1 || (cells->count > 1 && cells->stride[0] < steps->stride[0]);
    for (uint32_t cell = first, width; cell < end; cell += width) {
        const uint32_t base = axis_offset(cells, cell);
        width = across ? MIN(end - cell, cells->size[0] - cell % cells->size[0]) : 1;
        for (uint32_t step = 0; step < steps->count; step += across ? 1 : steps->size[0])
            count_row(&counting, stored,
                      (struct counted_row){
                          element_at(stored->type, args->input[0], base + axis_offset(steps, step)),
                          across ? width : steps->size[0], cell, across},
                      (across ? cells : steps)->stride[0]);
    }
}

/* Each run has stripes of its own, however few its cells are. */
KERNEL void count_cells(const struct kernel_args *args)
{
    const size_t run_cells = args->counting.run_cells;
    const size_t origin = args->first_cell / run_cells * roundup(run_cells, STRIPE_CELLS) +
                          args->first_cell % run_cells;
    for (uint32_t first = 0, count; first < args->axes->cells.count; first += count) {
        count = (uint32_t)cells_lock(args->locks, origin + first, args->axes->cells.count - first);
        count_stripe(args, first, first + count);
        cells_unlock(args->locks, origin + first);
    }
}
