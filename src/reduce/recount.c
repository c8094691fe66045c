#include "src/reduce/recount.h"

#include "src/reduce/finish.h"

void recount_close(struct recount *recount)
{
    buffer_close(&recount->memory);
}

bool recount_begin(struct recount *recount, size_t count, struct error *error)
{
    if (count * RECOUNT_CELL_BYTES > recount->memory.bytes) {
        buffer_close(&recount->memory);
        if (!buffer_open(&recount->memory, count * RECOUNT_CELL_BYTES, error))
            return false;
    }
    recount->count = count;
    recount->totals = memset(recount->memory.data, 0, count * RECOUNT_CELL_BYTES);
    recount->cell = (uint64_t *)(recount->totals + count);
    recount->uncarried = recount->cell + count;
    return true;
}

void recount_choose(struct recount *recount, const struct accumulators *accumulators, size_t start)
{
    for (size_t found = 0, cell = start; found < recount->count; cell++)
        if (accumulators->state[cell] & CELL_IN_DOUBT)
            recount->cell[found++] = cell;
}

/* The place in the list of the first cell that is at least `cell`. */
static size_t place_of(const struct recount *recount, size_t cell)
{
    size_t low = 0;
    for (size_t high = recount->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (recount->cell[middle] < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool recount_meets(const struct recount *recount, size_t first, size_t count)
{
    return place_of(recount, first) < place_of(recount, first + count);
}

void recount_take(struct recount *recount, const struct task *task, const struct axes *axes,
                  size_t first, const void *a, const void *b)
{
    const size_t end = place_of(recount, first + axes->cells.count);
    for (size_t i = place_of(recount, first); i < end; i++) {
        const uint32_t base = axis_offset(&axes->cells, (uint32_t)(recount->cell[i] - first));
        spin_lock(&recount->lock[i % RECOUNT_LOCKS]);
        recount->uncarried[i] += axes->steps.count;
        if (recount->uncarried[i] > MAX_LAUNCH_ELEMENTS) {
            totals_carry(&recount->totals[i]);
            recount->uncarried[i] = axes->steps.count;
        }
        for (uint32_t step = 0; step < axes->steps.count; step++)
            totals_take(&recount->totals[i], task, a, b, base + axis_offset(&axes->steps, step));
        spin_unlock(&recount->lock[i % RECOUNT_LOCKS]);
    }
}

bool recount_finish(const struct recount *recount, size_t first, size_t count,
                    const struct accumulators *accumulators, struct error *error)
{
    for (size_t i = first; i < first + count; i++)
        if (!finish_exactly(accumulators, recount->cell[i], &recount->totals[i], error))
            return false;
    return true;
}
