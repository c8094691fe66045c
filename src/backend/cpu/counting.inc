/* Counting into tables, in the order in which the elements lie. */

/* `count` elements, `stride` apart, of one cell or with `across` of one cell each. */
struct counted_row {
    const void *data;
    size_t count, stride, cell;
    bool across;
};

/* The copies tell the compiler that no counter is one of these. */
INLINE_KERNEL void count_row_as(enum counting_mode mode, enum dtype type,
                                const struct counting *shared, const struct encoding *stored,
                                struct counted_row row)
{
    struct counting counting = *shared;
    counting.word = counting.word == DTYPE_UINT32 ? DTYPE_UINT32 : DTYPE_UINT64;
    for (size_t i = 0, cell = row.cell; i < row.count; i++, cell += row.across)
        counting_take(mode, type, &counting, stored, element_load(type, row.data, i * row.stride),
                      cell);
}

KERNEL void count_row(const struct counting *counting, const struct encoding *restrict stored,
                      struct counted_row row)
{
    switch (counting->mode) {
        CONSTANT_CASE(counting_mode, MODE, COUNT_BINS,
                      WITH_TYPE(stored->type, count_row_as(MODE, TYPE, counting, stored, row)))
        CONSTANT_CASE(counting_mode, MODE, COUNT_DIGITS,
                      WITH_TYPE(stored->type, count_row_as(MODE, TYPE, counting, stored, row)))
        CONSTANT_CASE(counting_mode, MODE, COLLECT_KEYS,
                      WITH_TYPE(stored->type, count_row_as(MODE, TYPE, counting, stored, row)))
    }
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
                          across ? width : steps->size[0], (across ? cells : steps)->stride[0],
                          cell, across});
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
