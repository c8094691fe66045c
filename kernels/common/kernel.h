/* What a back end launches: a program, a task or both, on some elements in its memory. */
#pragma once

#include "kernels/common/counting.h"
#include "kernels/common/positions.h"
#include "kernels/common/program.h"
#include "kernels/common/sparse_map.h"

struct cell_locks;

struct kernel_args {
    const struct program_args
        *program;            /* runs first, and may store the inputs;  null with `axes` or `map` */
    const struct task *task; /* one without inputs reduces nothing */
    size_t count;            /* at most MAX_LAUNCH_ELEMENTS */
    const void *input[INPUT_KEYS + 1]; /* a comparison may overwrite them */
    bool inputs_are_wanted; /* so a program must store them, even if the kernel can do without */
    void *scratch;          /* of the size that the back end asks for */

    /* A kernel adds either to the totals, or with `axes` or `map` to the cells from `first_cell`
     * on. */
    struct totals *totals;      /* task_totals of them */
    struct numbering numbering; /* for a task that keeps positions */
    const struct axes *axes;
    const struct map_args *map;
    struct cells cells;
    struct counting counting; /* in place of `cells`, for a task that keeps counters */
    size_t first_cell;
    struct cell_locks *locks; /* if other threads of the host add to the same cells */
};

enum kernel {
    KERNEL_NONE,
    KERNEL_CELLS,
    KERNEL_SUM,
    KERNEL_STATS,
    KERNEL_DOT,
    KERNEL_COMPARE,
    KERNEL_COUNT,
    KERNEL_MAP,
};

PORTABLE bool kernel_adds_to_cells(const struct kernel_args *args)
{
    return args->axes || args->map;
}

/* Every back end chooses by this. A kernel may keep more than its task asks for. */
PORTABLE enum kernel kernel_for(const struct kernel_args *args)
{
    const struct task *task = args->task;
    if (task->inputs == 0)
        return KERNEL_NONE;
    if (args->map)
        return KERNEL_MAP;
    if (args->axes)
        return task->keeps & KEEP_COUNTERS ? KERNEL_COUNT : KERNEL_CELLS;
    if (task->inputs == 2)
        return task->keeps & KEEP_DIFFERENCES ? KERNEL_COMPARE : KERNEL_DOT;
    return task->keeps & (KEEP_PRODUCTS | KEEP_EXTREMES) ? KERNEL_STATS : KERNEL_SUM;
}

/* True if the positions are to be searched for once that kernel has found their keys. */
PORTABLE bool kernel_searches(const struct kernel_args *args)
{
    return args->task->inputs > 0 && !kernel_adds_to_cells(args) &&
           args->task->keeps & KEEP_POSITIONS;
}
