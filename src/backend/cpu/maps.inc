/* Sparse maps. Blocks and links are brought into a form that the kernels of cells.inc take. */

/* Labels and bins. Neighbouring elements often have one cell, which stays in registers for them. */
INLINE_KERNEL void add_held(unsigned keeps, const struct kernel_args *args, uint64_t own,
                            const struct cell *held, uint64_t steps)
{
    const size_t cell = args->first_cell + own;
    cells_lock(args->locks, cell, 1);
    cells_add_cell(keeps, &args->cells, cell, held);
    ((uint64_t *)args->cells.plane[PLANE_STEPS])[cell] += steps;
    cells_unlock(args->locks, cell);
}

INLINE_KERNEL void scatter_as(unsigned keeps, const struct kernel_args *args)
{
    const struct map_args map = *args->map;
    struct map_walk walk = map_walk_from(&map, 0);
    uint32_t offset;
    for (uint64_t next = map_walk_next(&map, args->input[INPUT_KEYS], &walk, &offset);;) {
        const uint64_t cell = next;
        struct cell held = {0};
        uint64_t steps = 0;
        bool is_last;
        do {
            cell_take(keeps, &held, args->task, step_load(keeps, args->task, args->input, offset));
            steps++;
            is_last = walk.number == map.count;
            next = is_last ? next : map_walk_next(&map, args->input[INPUT_KEYS], &walk, &offset);
        } while (!is_last && next == cell);
        if (cell != NO_CELL)
            add_held(keeps, args, cell, &held, steps);
        if (is_last)
            return;
    }
}

KERNEL void scatter(const struct kernel_args *args)
{
    const unsigned keeps = args->task->keeps;
    if (!(keeps & ~KEEP_SUM))
        scatter_as(KEEP_SUM, args);
    else if (keeps == KEEP_WEIGHTED_MEAN)
        scatter_as(KEEP_WEIGHTED_MEAN, args);
    else if (!(keeps & ~KEEP_ALL))
        scatter_as(KEEP_ALL, args);
    else
        scatter_as(KEEP_ANY | KEEP_MOMENTS, args);
}

KERNEL void scatter_to_counters(const struct kernel_args *args)
{
    const struct encoding *stored = &args->task->input[0];
    const struct counting tables = counting_from(&args->counting, args->first_cell);
    for (struct map_walk walk = map_walk_from(args->map, 0); walk.number < args->map->count;) {
        uint32_t offset;
        const uint64_t cell = map_walk_next(args->map, args->input[INPUT_KEYS], &walk, &offset);
        if (cell == NO_CELL)
            continue;
        cells_lock(args->locks, args->first_cell + cell, 1);
        counting_take(tables.mode, stored->type, &tables, stored,
                      element_load(stored->type, args->input[0], offset), cell);
        cells_unlock(args->locks, args->first_cell + cell);
    }
}

/* Blocks. Cutting an axis into blocks of one length makes it two axes, a kept and a reduced one. */
struct equal_blocks {
    uint32_t count[MAX_AXIS_GROUPS], length[MAX_AXIS_GROUPS]; /* along each of the map's axes */
    uint32_t offset;
    size_t cell;
};

INLINE_KERNEL void add_group(struct axis_set *set, uint32_t size, uint32_t stride)
{
    const int last = set->groups - 1;
    if (size == 1)
        return;
    if (set->count == 1) {
        set->size[0] = size, set->stride[0] = stride;
    } else if (stride == set->stride[last] * set->size[last]) {
        set->size[last] *= size;
    } else {
        set->size[set->groups] = size;
        set->stride[set->groups++] = stride;
    }
    set->count *= size;
}

KERNEL void reduce_equal_blocks(const struct kernel_args *whole, const struct equal_blocks *blocks)
{
    const struct axis_set single = {.count = 1, .groups = 1, .size = {1}, .stride = {1}};
    struct axes axes = {single, single};
    struct kernel_args args = *whole;
    for (int i = 0; i < whole->map->axes; i++) {
        const uint32_t stride = whole->map->axis[i].stride;
        add_group(&axes.steps, blocks->length[i], stride);
        add_group(&axes.cells, blocks->count[i], stride * blocks->length[i]);
    }
    args.axes = &axes;
    args.first_cell += blocks->cell;
    for (int i = 0; i < args.task->inputs; i++)
        args.input[i] = element_at(args.task->input[i].type, args.input[i], blocks->offset);
    (args.task->keeps & KEEP_COUNTERS ? count_cells : reduce_cells)(&args);
    uint64_t *steps = args.cells.plane[PLANE_STEPS];
    for (size_t at = args.first_cell, end = at + axes.cells.count; steps && at < end;) {
        const size_t stripe = at, stop = at + cells_lock(args.locks, at, end - at);
        for (; at < stop; at++)
            steps[at] += axes.steps.count;
        cells_unlock(args.locks, stripe);
    }
}

/* The axes along which several blocks can be taken at once, so that their cells follow one another:
 * all up to the first that has a short block, or whose cells lie apart. */
KERNEL int axes_of_a_row(const struct map_args *map)
{
    uint64_t cells = 1;
    for (int i = 0; i < map->axes; i++) {
        const struct map_axis *axis = &map->axis[i];
        if (axis->cell_stride == 0)
            continue;
        if (axis->cell_stride != cells)
            return i;
        if (axis->phase != 0 || axis->size % axis->block != 0)
            return i + 1;
        cells *= axis->size / axis->block;
    }
    return map->axes;
}

/* Goes through the first so many axes, once the outer ones are settled in `blocks`. */
KERNEL void reduce_blocks(const struct kernel_args *args, int axes, int row_axes,
                          struct equal_blocks blocks)
{
    if (axes == 0) {
        reduce_equal_blocks(args, &blocks);
        return;
    }
    const struct map_axis *axis = &args->map->axis[axes - 1];
    for (uint32_t done = 0, count, length; done < axis->size; done += count * length) {
        const uint32_t left = axis->size - done;
        length = axis->cell_stride == 0
                     ? left
                     : MIN(axis->block - (done + axis->phase) % axis->block, left);
        count = axes <= row_axes && length == axis->block ? left / length : 1;
        blocks.count[axes - 1] = count;
        blocks.length[axes - 1] = length;
        reduce_blocks(args, axes - 1, row_axes, blocks);
        blocks.offset += count * length * axis->stride;
        blocks.cell += count * axis->cell_stride;
    }
}

/* Links. The sources of a row of cells are gathered, so that each cell has a column of values and
 * weights. Zeros fill up the shorter columns. */
enum { LINKED_CELLS = 64, LINKED_STEPS = 4 * STEPS_AT_ONCE };

struct linked_row {
    _Alignas(VECTOR_BYTES) uint64_t value[LINKED_STEPS * LINKED_CELLS];
    double weight[LINKED_STEPS * LINKED_CELLS], lower[LINKED_STEPS * LINKED_CELLS];
    uint64_t planes[PLANE_COUNT * LINKED_CELLS];
    struct linked_cell linked[LINKED_CELLS];
    uint32_t outer[LINKED_CELLS], inner[LINKED_CELLS]; /* the next link of each */
};

/* Fills a cell's column with its next links, and gives their number. The weights of missing values
 * go to its second sum instead. */
INLINE_KERNEL uint32_t gather_column_as(enum dtype type, const struct kernel_args *args,
                                        struct linked_row *restrict row, const struct cells *sums,
                                        size_t column)
{
    const struct map_args *map = args->map;
    const struct linked_cell linked = row->linked[column];
    const struct encoding *stored = &args->task->input[0];
    const bool may_miss = encoding_has_missing(stored),
               has_lower = args->task->inputs > LOWER_VALUES;
    const void *data = args->input[0];
    uint32_t outer = row->outer[column], inner = row->inner[column], steps = 0, offset;
    for (; outer < linked.outers && steps < LINKED_STEPS; outer++, inner = 0) {
        for (; inner < linked.inners && steps < LINKED_STEPS; inner++) {
            double weight;
            if (!link_source(map, &linked, outer, inner, &offset, &weight))
                continue;
            const uint64_t bits = element_load(type, data, offset);
            if (may_miss && (encoding_marks(stored, bits) ||
                             (stored->nan_missing && element_is_nan(type, bits)))) {
                struct running absent =
                    running_load(SUM_LEVELS, sums->plane + PLANE_SECOND_SUM, column);
                running_add(SUM_LEVELS, &absent, 0, weight);
                running_store(SUM_LEVELS, &absent, sums->plane + PLANE_SECOND_SUM, column);
                continue;
            }
            const size_t at = (size_t)steps++ * LINKED_CELLS + column;
            element_store(type, bits, row->value, at);
            row->weight[at] = weight;
            if (has_lower)
                row->lower[at] = ((const double *)args->input[LOWER_VALUES])[offset];
        }
        if (inner < linked.inners)
            break;
    }
    row->outer[column] = outer, row->inner[column] = inner;
    return steps;
}

/* `dense` has the gathered arrays as its inputs, and leaves them zero. */
KERNEL void gather_row(const struct kernel_args *args, const struct kernel_args *dense,
                       struct linked_row *row, const struct cells *sums, size_t count)
{
    const enum dtype type = args->task->input[0].type;
    struct members all;
    all.count = LINKED_CELLS, all.start = 0, all.listed = false;
    for (uint32_t most = LINKED_STEPS; most == LINKED_STEPS;) {
        most = 0;
        WITH_TYPE(
            type, for (size_t i = 0; i < count; i++) {
                const uint32_t steps = gather_column_as(TYPE, args, row, sums, i);
                most = MAX(most, steps);
            })
        row_take_steps(dense, sums, 0, &all, most, LINKED_CELLS);
        const size_t used = (size_t)most * LINKED_CELLS;
        memset(row->value, 0, used * dtype_size(type));
        memset(row->weight, 0, used * sizeof *row->weight);
        if (args->task->inputs > LOWER_VALUES)
            memset(row->lower, 0, used * sizeof *row->lower);
    }
}

KERNEL void merge_linked_row(const struct kernel_args *args, const struct linked_row *row,
                             const struct cells *sums, size_t count)
{
    for (size_t done = 0, length; done < count; done += length) {
        const size_t cell = args->first_cell + row->linked[done].cell,
                     most = cells_lock(args->locks, cell, count - done);
        for (length = 1;
             length < most && row->linked[done + length].cell == row->linked[done].cell + length;)
            length++;
        const struct cells target = cells_from(&args->cells, cell), own = cells_from(sums, done);
        row_merge(&target, &own, length);
        cells_unlock(args->locks, cell);
    }
}

KERNEL void gather(const struct kernel_args *args)
{
    const uint64_t cells = map_linked_cells(args->map);
    const plane_set planes = cells_planes(&args->cells);
    struct linked_row row = {0};
    struct task present = *args->task;
    present.input[0].markers = 0, present.input[0].nan_missing = false;
    const struct kernel_args dense = {.task = &present,
                                      .input = {row.value, row.weight, row.lower}};
    const struct cells sums = cells_in(row.planes, planes, LINKED_CELLS);
    for (uint64_t first = 0; first < cells; first += LINKED_CELLS) {
        const size_t count = MIN(LINKED_CELLS, cells - first);
        for (size_t i = 0; i < count; i++) {
            row.linked[i] = map_linked_cell(args->map, first + i);
            row.outer[i] = row.inner[i] = 0;
        }
        memset(row.planes, 0, sizeof(uint64_t) * LINKED_CELLS * __builtin_popcount(planes));
        gather_row(args, &dense, &row, &sums, count);
        merge_linked_row(args, &row, &sums, count);
    }
}

KERNEL void map_cells(const struct kernel_args *args)
{
    const struct map_args *map = args->map;
    if (map->kind == MAP_LINKS)
        gather(args);
    else if (map->kind == MAP_BLOCKS)
        reduce_blocks(args, map->axes, axes_of_a_row(map), (struct equal_blocks){0});
    else
        (args->task->keeps & KEEP_COUNTERS ? scatter_to_counters : scatter)(args);
}
