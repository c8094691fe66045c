/* Sparse maps. Blocks and links are brought into a form that the kernels of cells.inc take. */

/* Labels and bins. Neighbouring elements often have one cell, which stays in registers for them. */
INLINE_KERNEL struct cell hold_cell(unsigned keeps, const struct kernel_args *args, size_t cell)
{
    cells_lock(args->locks, cell, 1);
    return cell_load(keeps, &args->cells, cell);
}

INLINE_KERNEL void release_cell(unsigned keeps, const struct kernel_args *args, size_t cell,
                                const struct cell *held, uint64_t steps)
{
    cell_store(keeps, held, &args->cells, cell);
    ((uint64_t *)args->cells.plane[PLANE_STEPS])[cell] += steps;
    cells_unlock(args->locks, cell);
}

INLINE_KERNEL void scatter_as(unsigned keeps, const struct kernel_args *args)
{
    const struct map_args map = *args->map;
    const void *keys = args->input[INPUT_KEYS];
    struct map_walk walk = map_walk_from(&map, 0);
    uint32_t offset;
    uint64_t next = map_walk_next(&map, keys, &walk, &offset);
    for (uint32_t left = map.count; left > 0;) {
        const uint64_t cell = next;
        struct cell held =
            cell == NO_CELL ? (struct cell){0} : hold_cell(keeps, args, args->first_cell + cell);
        uint64_t steps = 0;
        for (; left > 0 && next == cell; steps++) {
            cell_take(keeps, &held, args->task, step_load(keeps, args->task, args->input, offset));
            next = --left > 0 ? map_walk_next(&map, keys, &walk, &offset) : next;
        }
        if (cell != NO_CELL)
            release_cell(keeps, args, args->first_cell + cell, &held, steps);
    }
}

/* Where a row's elements lie side by side and only their keys tell their cells apart, sums and
 * weighted means take a block of them at a time, as doubles. */
INLINE_KERNEL bool suits_blocks(const struct kernel_args *args)
{
    const struct map_axis *row = &args->map->axis[0];
    const struct task *task = args->task;
    return row->stride == 1 && row->cell_stride == 0 && row->size >= LONG_ROW &&
           (task->keeps == KEEP_SUM || task->keeps == KEEP_WEIGHTED_MEAN) &&
           !dtype_is_64_bit_integer(task->input[0].type) &&
           !dtype_is_64_bit_integer(task->input[task->inputs - 1].type);
}

INLINE_KERNEL void scatter_block_as(unsigned keeps, const struct kernel_args *shared,
                                    uint32_t offset, size_t first_cell, size_t count)
{
    const struct kernel_args args = *shared;
    const struct map_args *restrict map = args.map;
    const bool weighted = keeps & KEEP_WEIGHTS;
    const struct encoding *stored = args.task->input;
    const void *a = element_at(stored[0].type, args.input[0], offset),
               *b = weighted ? element_at(stored[1].type, args.input[1], offset) : NULL;
    const uint64_t *keys = (const uint64_t *)args.input[INPUT_KEYS] + offset;
    _Alignas(VECTOR_BYTES) double x_room[BLOCK], w_room[BLOCK];
    uint8_t marks[BLOCK];
    const uint8_t *gone = args.cells.plane[PLANE_MISSING] &&
                                  find_missing(stored, 1 + weighted, a, b, count, marks) > 0
                              ? marks
                              : NULL;
    const double *x = values_of(&stored[0], weighted, a, gone, count, x_room),
                 *summed = weighted ? values_of(&stored[1], true, b, gone, count, w_room) : x;
    for (size_t first = 0, end; first < count; first = end) {
        const uint64_t key = keys[first], target = map_target(map, key);
        if (target == NO_CELL) {
            for (end = first + 1; end < count && keys[end] == key;)
                end++;
            continue;
        }
        struct cell held = hold_cell(keeps, &args, first_cell + target);
        end = first;
        do {
            /* Most sums of float32 never reach the second level. */
            const double rest = two_sum(&held.sum.level[0], summed[end]);
            if (rest != 0)
                running_add(SUM_LEVELS, &held.sum, 1,
                            is_finite(rest) || can_overflow(summed[end]) ? rest : 0);
            if (weighted)
                running_add_product(&held.products, x[end], summed[end]);
            held.missing += gone ? gone[end] : 0;
        } while (++end < count && keys[end] == key);
        release_cell(keeps, &args, first_cell + target, &held, end - first);
    }
}

KERNEL void scatter_blocks(const struct kernel_args *args)
{
    const uint32_t length = args->map->axis[0].size;
    for (uint32_t number = 0, count; number < args->map->count; number += count) {
        uint32_t offset;
        const size_t cell = args->first_cell + map_locate(args->map, number, &offset);
        count = MIN(BLOCK, length - number % length);
        if (args->task->keeps == KEEP_SUM)
            scatter_block_as(KEEP_SUM, args, offset, cell, count);
        else
            scatter_block_as(KEEP_WEIGHTED_MEAN, args, offset, cell, count);
    }
}

KERNEL void scatter(const struct kernel_args *args)
{
    if (suits_blocks(args))
        scatter_blocks(args);
    else if (!(args->task->keeps & ~KEEP_ALL))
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
enum {
    LINKED_CELLS = 64,
    LINKED_STEPS = 4 * STEPS_AT_ONCE,
    LINKED_ROOM = LINKED_STEPS * LINKED_CELLS
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): order is by topic. */
struct linked_row {
    /* Some of each cell's inner links. They serve for all outer ones, and along all other axes. */
    _Alignas(VECTOR_BYTES) double inner_weight[LINKED_ROOM];
    uint32_t inner_offset[LINKED_ROOM];
    uint32_t inners, first_inner, most_inners;
    /* What is gathered and not yet added. */
    _Alignas(VECTOR_BYTES) uint64_t value[LINKED_ROOM];
    double weight[LINKED_ROOM], lower[LINKED_ROOM];
    uint32_t steps;
    _Alignas(VECTOR_BYTES) uint64_t planes[PLANE_COUNT * LINKED_CELLS];
    struct cells sums;
};

/* For `count` cells from column x on, in row y. The offsets count from the launch's first row. */
KERNEL void list_inner_links(const struct map_args *map, uint32_t y, uint32_t x, size_t count,
                             uint32_t first_inner, struct linked_row *restrict row)
{
    const struct map_range source[2] = {map->source[0], map->source[1]};
    const struct map_link top = {{map_is_separable(map) ? source[0].first : 0, 0}, 1};
    memset(row->inner_weight, 0, (size_t)row->inners * LINKED_CELLS * sizeof(double));
    memset(row->inner_offset, 0, (size_t)row->inners * LINKED_CELLS * sizeof(uint32_t));
    row->first_inner = first_inner;
    row->inners = row->most_inners = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t links, offset, listed = 0;
        const struct map_link *link = links_in(map->table, &map->list[1], map->target[0].first + y,
                                               map->target[1].first + x + (uint32_t)i, &links);
        for (uint32_t k = first_inner; k < MIN(links, first_inner + LINKED_STEPS); k++) {
            if (!link_source(source, 0, top, link[k], &offset))
                continue;
            row->inner_offset[listed * LINKED_CELLS + i] = offset;
            row->inner_weight[listed++ * LINKED_CELLS + i] = link[k].weight;
        }
        row->inners = MAX(row->inners, listed);
        row->most_inners = MAX(row->most_inners, links);
    }
}

/* No link has a weight of 0. */
INLINE_KERNEL void gather_as_listed(enum dtype type, const void *restrict data,
                                    const struct linked_row *row, void *restrict to)
{
    const uint32_t *restrict offset = row->inner_offset;
    const double *restrict weight = row->inner_weight;
    const size_t count = (size_t)row->inners * LINKED_CELLS;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        element_store(type, element_load(type, data, offset[i]), to, i);
    for (size_t i = 0; i < count; i++)
        element_store(type, weight[i] != 0 ? element_load(type, to, i) : 0, to, i);
}

/* The weights of missing values go to the second sums. Their count only tells that there are any.
 */
KERNEL void add_gathered(const struct task *task, struct linked_row *row)
{
    static const uint64_t none[LINKED_CELLS];
    const struct kernel_args dense = {.task = task, .input = {row->value, row->weight, row->lower}};
    const size_t gathered = (size_t)row->steps * LINKED_CELLS;
    void *missing = row->sums.plane[PLANE_MISSING];
    struct members all;
    all.count = LINKED_CELLS, all.start = 0, all.listed = false;
    row_take_steps(&dense, &row->sums, 0, &all, row->steps, LINKED_CELLS);
    row->steps = 0;
    if (!missing || memcmp(missing, none, sizeof none) == 0)
        return;
    memset(missing, 0, sizeof none);
    for (size_t first = 0; first < gathered; first += LINKED_CELLS) {
        _Alignas(VECTOR_BYTES) double absent[LINKED_CELLS];
        uint8_t gone[BLOCK];
        find_missing(task->input, 1, element_at(task->input[0].type, row->value, first), NULL,
                     LINKED_CELLS, gone);
        for (size_t i = 0; i < LINKED_CELLS; i++)
            absent[i] = gone[i] ? row->weight[first + i] : 0;
        add_to_planes(SUM_LEVELS, row->sums.plane + PLANE_SECOND_SUM, 0, absent, LINKED_CELLS);
    }
}

/* The listed links, with an outer one that leads so far into the inputs. */
KERNEL void gather_listed(const struct kernel_args *args, uint32_t offset, double outer_weight,
                          struct linked_row *row)
{
    const enum dtype type = args->task->input[0].type;
    if (row->steps + row->inners > LINKED_STEPS)
        add_gathered(args->task, row);
    const size_t at = (size_t)row->steps * LINKED_CELLS, count = (size_t)row->inners * LINKED_CELLS;
    const double *restrict inner_weight = row->inner_weight;
    double *restrict weight = row->weight + at;
    WITH_TYPE(type, gather_as_listed(TYPE, element_at(TYPE, args->input[0], offset), row,
                                     element_at(TYPE, row->value, at)))
    if (args->task->inputs > LOWER_VALUES)
        gather_as_listed(DTYPE_FLOAT64, (const double *)args->input[LOWER_VALUES] + offset, row,
                         row->lower + at);
    for (size_t i = 0; i < count; i++)
        weight[i] = outer_weight * inner_weight[i];
    row->steps += row->inners;
}

/* Adds the row's sums to cells that lie `stride` apart, and empties them. */
KERNEL void merge_linked_row(const struct kernel_args *args, size_t first, size_t stride,
                             size_t count, struct linked_row *row)
{
    struct cells sums = row->sums;
    sums.plane[PLANE_MISSING] = NULL;
    for (size_t done = 0, length; done < count; done += length) {
        const size_t cell = first + done * stride;
        length = cells_lock(args->locks, cell, stride == 1 ? count - done : 1);
        if (length == 1) {
            const struct cell own = cell_load(KEEP_PAIR, &sums, done);
            cells_add_cell(KEEP_PAIR, &args->cells, cell, &own);
        } else {
            const struct cells target = cells_from(&args->cells, cell),
                               own = cells_from(&sums, done);
            row_merge(&target, &own, length);
        }
        cells_unlock(args->locks, cell);
    }
    memset(row->planes, 0,
           sizeof(uint64_t) * LINKED_CELLS * __builtin_popcount(cells_planes(&row->sums)));
}

/* The listed links of some cells in row y, for each place along the other axes. */
KERNEL void gather_row(const struct kernel_args *args, uint32_t y, uint32_t x, size_t count,
                       struct linked_row *row)
{
    const struct map_args *map = args->map;
    const struct map_range *rows = &map->source[0];
    uint32_t outers, base;
    const struct map_link *outer =
        links_in(map->table, &map->list[0], map->target[0].first + y, 0, &outers);
    for (uint32_t other = 0; other < map->count && row->inners > 0; other++) {
        const size_t cell = args->first_cell + map_locate(map, other, &base) +
                            y * map->target[0].stride + x * map->target[1].stride;
        for (uint32_t k = 0; k < outers; k++) {
            const uint32_t down = map_is_separable(map) ? outer[k].index[0] - rows->first : 0;
            if (down < rows->size)
                gather_listed(args, base + down * (uint32_t)rows->stride, outer[k].weight, row);
        }
        add_gathered(args->task, row);
        merge_linked_row(args, cell, map->target[1].stride, count, row);
    }
}

KERNEL void gather(const struct kernel_args *args)
{
    const struct map_args *map = args->map;
    struct linked_row row = {0};
    row.sums = cells_in(row.planes,
                        cells_planes(&args->cells) |
                            (args->cells.plane[PLANE_SECOND_SUM] ? 1u << PLANE_MISSING : 0),
                        LINKED_CELLS);
    for (uint32_t x = 0; x < map->target[1].size; x += LINKED_CELLS) {
        const size_t count = MIN(LINKED_CELLS, map->target[1].size - x);
        for (uint32_t y = 0; y < map->target[0].size; y++) {
            uint32_t first_inner = 0;
            do {
                if (y == 0 || !map_is_separable(map) || row.first_inner != first_inner)
                    list_inner_links(map, y, x, count, first_inner, &row);
                gather_row(args, y, x, count, &row);
            } while ((first_inner += LINKED_STEPS) < row.most_inners);
        }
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
