/* One level's kernels. The including file defines KERNELS, VECTOR_BYTES and TARGET. */
#include "src/backend/cpu/kernels.h"
#include "src/backend/locks.h"

#include <float.h>
#include <sys/param.h>

/* Each uses those above it. */
/* clang-format off */
#include "src/backend/cpu/block.inc"
#include "src/backend/cpu/sum.inc"
#include "src/backend/cpu/bins.inc"
#include "src/backend/cpu/products.inc"
#include "src/backend/cpu/differences.inc"
#include "src/backend/cpu/positions.inc"
#include "src/backend/cpu/program.inc"
#include "src/backend/cpu/counting.inc"
#include "src/backend/cpu/planes.inc"
#include "src/backend/cpu/steps.inc"
#include "src/backend/cpu/weighted.inc"
#include "src/backend/cpu/cells.inc"
#include "src/backend/cpu/maps.inc"
#include "src/backend/cpu/plain.inc"
/* clang-format on */

KERNEL void run_block(const struct kernel_args *args, size_t first, size_t count)
{
    const struct task *task = args->task;
    const void *a = element_at(task->input[0].type, args->input[0], first);
    const void *b =
        task->inputs > 1 ? element_at(task->input[1].type, args->input[1], first) : NULL;
    if (args->program)
        evaluate_block(args, first, count);
    switch (kernel_for(args)) {
    case KERNEL_NONE:
        break;
    case KERNEL_DOT:
        dot_block(task, a, b, count, args->totals);
        break;
    case KERNEL_COMPARE:
        compare_block(task, a, b, count, args->totals);
        break;
    case KERNEL_STATS:
        stats_block(task, a, count, args->totals);
        break;
    default:
        sum_block(&task->input[0], a, count, args->totals);
    }
}

KERNEL void run(const struct kernel_args *args)
{
    const bool searches = kernel_searches(args);
    struct search search = {0};
    if (args->map) {
        map_cells(args);
        return;
    }
    if (args->axes) {
        (kernel_for(args) == KERNEL_COUNT ? count_cells : reduce_cells)(args);
        return;
    }
    for (size_t first = 0; first < args->count; first += BLOCK) {
        const size_t count = MIN(BLOCK, args->count - first);
        if (searches)
            search_before_block(&search, args->totals);
        run_block(args, first, count);
        if (searches)
            search_after_block(&search, args, first, count);
        if (first + BLOCK >= args->count || (first + BLOCK) % BIN_CAPACITY == 0)
            flush_bins(&args->totals->products);
    }
    if (searches)
        search_end(&search, args);
}

const struct cpu_kernels KERNELS = {run, merge_cells, plain};
