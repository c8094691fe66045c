/* Reductions along axes: the order in which elements meet rows of cells (planes.inc).
 *
 * Where many cells lie side by side in memory, or a cell has few steps, a row is neighbouring cells
 * and takes one step at a time. Otherwise each cell is repeated in a row of the kernel's own, so
 * that it takes neighbouring steps at once, and the repeats are merged at the end. */

enum {
    LONG_ROW = 128,       /* a row with so many cells makes up for the cost of a call */
    STEPS_PER_REPEAT = 8, /* and so many steps for the cost of merging a repeat */
};

/* Members of an axis_set. Those that are not side by side are listed. */
struct members {
    uint32_t count, start;
    bool listed;
    uint32_t offset[BLOCK];
};

KERNEL void find_members(const struct axis_set *set, uint32_t first, uint32_t count,
                         struct members *members)
{
    const uint32_t size = set->size[0], stride = set->stride[0];
    uint32_t inner = first % size, run = axis_offset(set, first) - inner * stride;
    members->count = count;
    members->start = run + inner * stride;
    members->listed = count > 1 && (stride != 1 || inner + count > size);
    uint32_t outer = set->groups > 1 ? first / size % set->size[1] : 0;
    for (uint32_t done = 0; members->listed && done < count; inner = 0) {
        uint32_t length = MIN(count - done, size - inner), *offset = members->offset + done;
        for (uint32_t i = 0; i < length; i++)
            offset[i] = run + (inner + i) * stride;
        done += length;
        /* Dividing only where the second axis wraps keeps short runs quick. */
        if (set->groups > 1 && ++outer < set->size[1]) {
            run += set->stride[1];
        } else {
            outer = 0;
            run = axis_offset(set, first + done);
        }
    }
}

INLINE_KERNEL void gather_as(enum dtype type, const void *restrict data,
                             const struct members *members, void *restrict out)
{
    const uint32_t count = members->count, *restrict offset = members->offset;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        element_store(type, element_load(type, data, offset[i]), out, i);
}

/* Takes the members that lie `base` elements into the inputs. */
KERNEL void row_take_members(const struct kernel_args *args, const struct cells *row, uint32_t base,
                             const struct members *members)
{
    _Alignas(VECTOR_BYTES) uint64_t gathered[MAX_TASK_INPUTS][BLOCK];
    const void *data[MAX_TASK_INPUTS] = {NULL};
    for (int i = 0; i < args->task->inputs && i < MAX_TASK_INPUTS; i++) {
        enum dtype type = args->task->input[i].type;
        const void *origin = element_at(type, args->input[i], base);
        data[i] = members->listed ? gathered[i] : element_at(type, origin, members->start);
        if (members->listed) {
            WITH_TYPE(type, gather_as(TYPE, origin, members, gathered[i]))
        } else {
            prefetch_ahead(data[i], members->count * dtype_size(type));
        }
    }
    (args->task->keeps & KEEP_INDEX ? row_take_indexed : row_take)(args->task, row, data,
                                                                   members->count);
}

/* Through a kernel that keeps the cells in registers. If it returns false, none has suited. */
INLINE_KERNEL bool row_take_at_once(const struct kernel_args *args, const struct cells *row,
                                    uint32_t first, uint32_t count, uint32_t steps, uint32_t stride)
{
    const struct task *task = args->task;
    const enum dtype type = task->input[0].type;
    const void *data = element_at(type, args->input[0], first);
    if (suits_weighted_steps(task))
        return add_weighted_steps(
            task, row,
            (const void *[]){data, element_at(task->input[1].type, args->input[1], first)}, count,
            steps, stride);
    if (!suits_steps(task) || !steps_are_whole(task->input, data, count, steps, stride) ||
        !add_steps(row->plane + PLANE_SUM, type, false, data, count, steps, stride))
        return false;
    if (task->keeps & KEEP_PRODUCTS)
        add_steps(row->plane + PLANE_PRODUCTS, type, true, data, count, steps, stride);
    return true;
}

/* Takes the members `steps` times, `stride` elements further on each time. */
KERNEL void row_take_steps(const struct kernel_args *args, const struct cells *row, uint32_t base,
                           const struct members *members, uint32_t steps, uint32_t stride)
{
    const bool fills_vectors = !members->listed && members->count % COLUMNS == 0;
    for (uint32_t done = 0, some; done < steps; done += some, base += some * stride) {
        some = MIN(STEPS_AT_ONCE, steps - done);
        if (fills_vectors && some >= LEAST_STEPS &&
            row_take_at_once(args, row, base + members->start, members->count, some, stride))
            continue;
        for (uint32_t step = 0; step < some; step++)
            row_take_members(args, row, base + step * stride, members);
    }
}

KERNEL void reduce_across_cells(const struct kernel_args *args)
{
    const struct axis_set *cells = &args->axes->cells, *steps = &args->axes->steps;
    const uint32_t run = cells->stride[0] == 1 && cells->size[0] >= LONG_ROW ? cells->size[0] : 0;
    struct members members;
    for (uint32_t first = 0; first < cells->count;) {
        size_t stripe = args->first_cell + first;
        uint32_t end = first + (uint32_t)cells_lock(args->locks, stripe, cells->count - first);
        for (; first < end; first += members.count) {
            const struct cells row = cells_from(&args->cells, args->first_cell + first);
            uint32_t count = MIN(MIN(BLOCK, end - first), run ? run - first % run : BLOCK);
            find_members(cells, first, count > LONG_ROW ? count - count % COLUMNS : count,
                         &members);
            for (uint32_t step = 0; step < steps->count; step += steps->size[0])
                row_take_steps(args, &row, axis_offset(steps, step), &members, steps->size[0],
                               steps->stride[0]);
        }
        cells_unlock(args->locks, stripe);
    }
}

/* The steps of `width` cells that lie side by side, with those cells as the innermost axis. */
INLINE_KERNEL struct axis_set steps_of_cells(const struct axis_set *steps, uint32_t width)
{
    struct axis_set set = *steps;
    set.count *= width;
    set.size[0] *= width;
    set.stride[0] /= width;
    return set;
}

KERNEL void reduce_along_steps(const struct kernel_args *args, uint32_t width)
{
    const struct axes *axes = args->axes;
    const struct axis_set all = steps_of_cells(&axes->steps, width);
    /* A power of two fills whole vectors. Past a long row, more repeats save little. */
    uint32_t repeats = 1;
    while (2 * repeats * width <= BLOCK &&
           2 * repeats * STEPS_PER_REPEAT * (repeats * width < LONG_ROW ? 1 : 8) <=
               axes->steps.count)
        repeats *= 2;
    const uint32_t length = repeats * width;
    _Alignas(VECTOR_BYTES) uint64_t memory[PLANE_COUNT * BLOCK];
    const plane_set planes = cells_planes(&args->cells);
    const struct cells row = cells_in(memory, planes, length);
    struct members members;
    for (uint32_t cell = 0; cell < axes->cells.count; cell += width) {
        const uint32_t base = axis_offset(&axes->cells, cell);
        memset(memory, 0, (size_t)__builtin_popcount(planes) * length * sizeof *memory);
        for (uint32_t first = 0, rows; first < all.count; first += rows * length) {
            find_members(&all, first, MIN(length, all.count - first), &members);
            rows = members.listed ? 1 : MAX((all.size[0] - first % all.size[0]) / length, 1);
            row_take_steps(args, &row, base, &members, rows, length);
        }
        for (uint32_t left = repeats; left > 1; left -= left / 2) {
            const struct cells upper = cells_from(&row, (size_t)(left - left / 2) * width);
            row_merge(&row, &upper, (size_t)(left / 2) * width);
        }
        for (size_t done = 0; done < width;) {
            size_t at = args->first_cell + cell + done;
            size_t count = cells_lock(args->locks, at, width - done);
            const struct cells target = cells_from(&args->cells, at), own = cells_from(&row, done);
            row_merge(&target, &own, count);
            cells_unlock(args->locks, at);
            done += count;
        }
    }
}

KERNEL void reduce_cells(const struct kernel_args *args)
{
    const struct axes *axes = args->axes;
    const uint32_t width = axes->cells.stride[0] == 1 ? axes->cells.size[0] : 1;
    const uint64_t elements = (uint64_t)width * axes->steps.count;
    bool side_by_side = (uint64_t)width * axes->steps.size[0] >= LONG_ROW;
    /* The next step lies right after the cells in a whole box, but not in some of a matrix's
     * columns. */
    bool steps_follow_cells = width == 1 || axes->steps.stride[0] == width;
    if (steps_follow_cells && width < LONG_ROW && elements >= 4 * LONG_ROW &&
        (side_by_side || axes->cells.count < LONG_ROW))
        reduce_along_steps(args, width);
    else
        reduce_across_cells(args);
}
