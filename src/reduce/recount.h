/* Cells in doubt are counted again from their elements, in exact words. Those take 2 KiB a cell, so
 * the cells go in rounds. It is rare: a cell's values must lie more than 2^50 apart and then cancel
 * or tie, or come near overflow or underflow. */
#pragma once

#include "kernels/common/kernel.h"
#include "src/reduce/accumulators.h"

enum { RECOUNT_LOCKS = 64 };

size_t recount_cell_bytes(const struct task *task);

/* Start from a zeroed one. */
struct recount {
    size_t count;
    uint64_t *cell;  /* rising */
    uint64_t *taken; /* steps */
    struct totals *totals;
    int per_cell; /* of those; see task_totals */
    struct buffer memory;
    struct spin_lock lock[RECOUNT_LOCKS];
};

void recount_close(struct recount *recount);

/* Starts a round of `count` cells, with empty totals. */
bool recount_begin(struct recount *recount, const struct task *task, size_t count,
                   struct error *error);

/* Lists the first cells from `start` on that are in doubt. There are enough for the round. */
void recount_choose(struct recount *recount, const struct accumulators *accumulators, size_t start);

/* True if the round has any of the `count` cells from `first` on. */
bool recount_meets(const struct recount *recount, size_t first, size_t count);

/* Takes the round's elements from those that a kernel would add to cells. For any thread. */
void recount_take(struct recount *recount, const struct kernel_args *args);

/* Finishes `count` of the round's cells, once all their elements are taken. */
bool recount_finish(const struct recount *recount, size_t first, size_t count,
                    const struct accumulators *accumulators, struct error *error);
