#include "src/reduce/recount.h"

#include "src/core/sorted.h"
#include "src/reduce/finish.h"

/* A step adds up to 32 terms to one sum: the weighted square of two halves, in parts. */
#define STEPS_PER_CARRY (MAX_LAUNCH_ELEMENTS / 32)

size_t recount_cell_bytes(const struct task *task)
{
    return task_totals(task) * sizeof(struct totals) + 2 * sizeof(uint64_t);
}

void recount_close(struct recount *recount)
{
    buffer_close(&recount->memory);
}

bool recount_begin(struct recount *recount, const struct task *task, size_t count,
                   struct error *error)
{
    if (count * recount_cell_bytes(task) > recount->memory.bytes) {
        buffer_close(&recount->memory);
        if (!buffer_open(&recount->memory, count * recount_cell_bytes(task), error))
            return false;
    }
    recount->count = count;
    recount->per_cell = task_totals(task);
    recount->totals = memset(recount->memory.data, 0, count * recount_cell_bytes(task));
    recount->cell = (uint64_t *)(recount->totals + count * recount->per_cell);
    recount->taken = recount->cell + count;
    return true;
}

void recount_choose(struct recount *recount, const struct accumulators *accumulators, size_t start)
{
    for (size_t found = 0, cell = start; found < recount->count; cell++)
        if (accumulators->state[cell] & CELL_IN_DOUBT)
            recount->cell[found++] = cell;
}

/* The position in the list of the first cell that is at least `cell`. */
static size_t position_of(const struct recount *recount, size_t cell)
{
    return cell > 0 ? count_up_to(recount->cell, recount->count, cell - 1) : 0;
}

bool recount_meets(const struct recount *recount, size_t first, size_t count)
{
    return position_of(recount, first) < position_of(recount, first + count);
}

/* The position of a cell in the list, or the list's length if it is not there. */
static size_t find_cell(const struct recount *recount, size_t cell)
{
    const size_t position = position_of(recount, cell);
    return position < recount->count && recount->cell[position] == cell ? position : recount->count;
}

/* For the cell at a position whose lock is held. */
static void take_step(struct recount *recount, size_t position, const struct task *task,
                      const void *const *input, size_t index)
{
    struct totals *totals = &recount->totals[position * recount->per_cell];
    const int64_t missing = totals->missing;
    if (task->keeps & KEEP_MOMENTS)
        totals_take_moments(totals, task, input, index);
    else
        totals_take(totals, task, input, index);
    if (task->has_links && totals->missing > missing)
        exact_add(&totals[1].sum, term_of_real(*(const double *)input[1]));
    if (++recount->taken[position] % STEPS_PER_CARRY == 0)
        for (int k = 0; k < recount->per_cell; k++)
            totals_carry(&totals[k]);
}

static struct spin_lock *lock_of(struct recount *recount, size_t position)
{
    return &recount->lock[position % RECOUNT_LOCKS];
}

static void take_along_axes(struct recount *recount, const struct kernel_args *args)
{
    const struct axes *axes = args->axes;
    const size_t first = args->first_cell, end = position_of(recount, first + axes->cells.count);
    for (size_t i = position_of(recount, first); i < end; i++) {
        const uint32_t base = axis_offset(&axes->cells, (uint32_t)(recount->cell[i] - first));
        spin_lock(lock_of(recount, i));
        for (uint32_t step = 0; step < axes->steps.count; step++)
            take_step(recount, i, args->task, args->input, base + axis_offset(&axes->steps, step));
        spin_unlock(lock_of(recount, i));
    }
}

static void take_scattered(struct recount *recount, const struct kernel_args *args)
{
    for (struct map_walk walk = map_walk_from(args->map, 0); walk.number < args->map->count;) {
        uint32_t offset;
        const uint64_t cell = map_walk_next(args->map, args->input[INPUT_KEYS], &walk, &offset);
        const size_t i =
            cell == NO_CELL ? recount->count : find_cell(recount, args->first_cell + cell);
        if (i == recount->count)
            continue;
        spin_lock(lock_of(recount, i));
        take_step(recount, i, args->task, args->input, offset);
        spin_unlock(lock_of(recount, i));
    }
}

static void take_link(struct recount *recount, size_t position, const struct kernel_args *args,
                      const struct linked_cell *linked, uint64_t link)
{
    const struct task *task = args->task;
    uint32_t offset;
    const struct map_link outer = linked->outer[link / linked->inners],
                          inner = linked->inner[link % linked->inners];
    const double weight = outer.weight * inner.weight;
    if (!link_source(args->map->source, linked->offset, outer, inner, &offset))
        return;
    const double lower = task_lower_half(task, args->input, LOWER_VALUES, offset);
    const void *const input[MAX_TASK_INPUTS] = {
        (const char *)args->input[0] + offset * dtype_size(task->input[0].type), &weight, &lower};
    take_step(recount, position, task, input, 0);
}

static void take_gathered(struct recount *recount, const struct kernel_args *args)
{
    for (uint64_t number = 0; number < map_linked_cells(args->map); number++) {
        const struct linked_cell linked = map_linked_cell(args->map, number);
        const size_t i = find_cell(recount, args->first_cell + linked.cell);
        if (i == recount->count)
            continue;
        spin_lock(lock_of(recount, i));
        for (uint64_t link = 0; link < (uint64_t)linked.outers * linked.inners; link++)
            take_link(recount, i, args, &linked, link);
        spin_unlock(lock_of(recount, i));
    }
}

void recount_take(struct recount *recount, const struct kernel_args *args)
{
    (!args->map                     ? take_along_axes
     : args->map->kind == MAP_LINKS ? take_gathered
                                    : take_scattered)(recount, args);
}

bool recount_finish(const struct recount *recount, size_t first, size_t count,
                    const struct accumulators *accumulators, struct error *error)
{
    for (size_t i = first; i < first + count; i++)
        if (!finish_exactly(accumulators, recount->cell[i], &recount->totals[i * recount->per_cell],
                            error))
            return false;
    return true;
}
