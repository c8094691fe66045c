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

void recount_take(struct recount *recount, const struct task *task, const struct axes *axes,
                  size_t first, const void *const *input)
{
    const size_t end = position_of(recount, first + axes->cells.count);
    for (size_t i = position_of(recount, first); i < end; i++) {
        const uint32_t base = axis_offset(&axes->cells, (uint32_t)(recount->cell[i] - first));
        struct totals *totals = &recount->totals[i * recount->per_cell];
        spin_lock(&recount->lock[i % RECOUNT_LOCKS]);
        for (uint32_t step = 0; step < axes->steps.count; step++) {
            const size_t index = base + axis_offset(&axes->steps, step);
            if (task->keeps & KEEP_MOMENTS)
                totals_take_moments(totals, task, input, index);
            else
                totals_take(totals, task, input, index);
            for (int k = 0; k < recount->per_cell &&
                            recount->taken[i] % STEPS_PER_CARRY == STEPS_PER_CARRY - 1;
                 k++)
                totals_carry(&totals[k]);
            recount->taken[i]++;
        }
        spin_unlock(&recount->lock[i % RECOUNT_LOCKS]);
    }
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
