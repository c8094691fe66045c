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

/* Each step of bin_counter has a loop of its own, so that it can be vectorised. */
KERNEL void find_counters(const struct counting *shared, const double *value, size_t count,
                          uint32_t *counter)
{
    const struct counting counting = *shared;
    if (bins_are_even(&counting)) {
        for (size_t i = 0; i < count; i++)
            counter[i] = even_counter(&counting, value[i]);
        return;
    }
    int32_t edge[BLOCK] = {0};
    for (int32_t left = edge_count(&counting); left > 1; left -= left / 2)
        for (size_t i = 0; i < count; i++)
            edge[i] = halve_edges(&counting, edge[i], left, value[i]);
    for (size_t i = 0; i < count; i++)
        counter[i] = searched_counter(&counting, edge[i], value[i]);
}

/* Neighbours in a smooth field share a counter, and each would wait for the last one's addition. So
 * where the words are few, neighbours go to different copies of them. */
KERNEL void add_to_counters(uint64_t *words, size_t word_count, const uint32_t *counter,
                            size_t count)
{
    enum { COPIES = 4, MOST_WORDS = BLOCK / 2 };
    size_t i = 0;
    if (2 * word_count <= count) {
        uint32_t copy[COPIES][MOST_WORDS];
        for (int c = 0; c < COPIES; c++)
            memset(copy[c], 0, word_count * sizeof **copy);
        for (; i + COPIES <= count; i += COPIES)
            for (int c = 0; c < COPIES; c++)
                copy[c][counter[i + c]]++;
        for (size_t k = 0; k < word_count; k++) {
            uint32_t sum = 0;
            for (int c = 0; c < COPIES; c++)
                sum += copy[c][k];
            words[k] += sum;
        }
    }
    for (; i < count; i++)
        words[counter[i]]++;
}

/* A histogram has one cell, so its words lie side by side. Missing elements are counted with the
 * NaNs, and then taken off. */
KERNEL void count_bins(const struct counting *counting, const struct encoding *stored,
                       struct counted_row row, const uint8_t *skipped, size_t missing)
{
    uint64_t *const words = counting->words;
    double room[BLOCK];
    uint32_t counter[BLOCK];
    find_counters(counting, values_of(stored, true, row.data, NULL, row.count, room), row.count,
                  counter);
    for (size_t i = 0; i < row.count && missing > 0; i++)
        counter[i] = skipped[i] ? NAN_COUNTER : counter[i];
    add_to_counters(words, FIRST_TABLE + counting->table_words, counter, row.count);
    words[NAN_COUNTER] -= missing;
}

INLINE_KERNEL void count_first_pass_as(enum dtype type, const struct counting *counting,
                                       const struct encoding *stored, struct counted_row row,
                                       const uint8_t *skipped)
{
    const bool is_narrow = dtype_size(type) < 8 && counting->word == DTYPE_UINT32;
    if (counting->mode == COUNT_DIGITS)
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
    const size_t missing = find_missing(stored, 1, row.data, NULL, row.count, skipped);
    if (counting->mode == COUNT_BINS) {
        count_bins(counting, stored, row, skipped, missing);
        return;
    }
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
