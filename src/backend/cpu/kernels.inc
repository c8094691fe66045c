/* One level's kernels. The including file defines KERNELS, VECTOR_BYTES and TARGET. */
#include "kernels/common/map.h"
#include "src/backend/cpu/kernels.h"

#include <sys/param.h>

#include "src/backend/cpu/block.inc"

#include "src/backend/cpu/sum.inc"

#include "src/backend/cpu/axes.inc"
#include "src/backend/cpu/map.inc"
#include "src/backend/cpu/plain.inc"
#include "src/backend/cpu/products.inc"

KERNEL void run_block(const struct task *task, const struct tile *tile, size_t first, size_t count,
                      struct totals *totals)
{
    const void *a = element_at(task->input[0].type, tile->data[TILE_FIRST], first);
    const void *b =
        task->inputs > 1 ? element_at(task->input[1].type, tile->data[TILE_SECOND], first) : NULL;
    if (task->map != MAP_NONE) {
        _Alignas(VECTOR_BYTES) uint64_t discarded[BLOCK];
        void *out = discarded;
        if (task->keep_mapped)
            out = element_at(task->mapped.type, tile->data[TILE_MAPPED], first);
        map_block(task, a, b, count, out, totals);
        if (task->reduce == REDUCE_SUM)
            sum_block(&task->mapped, out, count, totals);
    } else if (task->reduce == REDUCE_SUM) {
        sum_block(&task->input[0], a, count, totals);
    } else if (task->reduce == REDUCE_DOT) {
        dot_block(task, a, b, count, totals);
    } else {
        stats_block(task, a, count, totals);
    }
}

KERNEL void run(const struct task *task, const struct tile *tile, struct totals *totals)
{
    if (tile->axes) {
        reduce_axes(task, tile->axes, tile->data[TILE_FIRST], tile->data[TILE_PARTIALS]);
        return;
    }
    for (size_t first = 0; first < tile->count; first += BLOCK)
        run_block(task, tile, first, MIN(BLOCK, tile->count - first), totals);
}

const struct cpu_kernels KERNELS = {run, plain};
