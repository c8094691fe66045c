/* Running a computation on tiles in a workspace, and fetching what it has left there. */
#pragma once

#include "src/backend/workspace.h"
#include "src/core/box.h"

/* Reads a tile and computes on it, into `target`, or if that is null into the totals. A device
 * may still be at work when it returns. */
bool workspace_run(struct workspace *workspace, const struct box *tile,
                   const struct cell_target *target, struct error *error);

/* Waits until all that was run is done, and `totals` and `written` are complete. */
bool workspace_drain(struct workspace *workspace, struct error *error);

/* For a drained workspace: reads a slab of at most `buffer_elements`, and gives the task and its
 * inputs for it in host memory. Nothing is added to the totals. */
bool workspace_load(struct workspace *workspace, const struct box *slab, struct kernel_args *loaded,
                    struct error *error);

/* Copies cells from a device to the same planes on the host, or with `merge` adds them to those.
 * Every workspace that added to them, and this one, must be drained. */
bool workspace_fetch(struct workspace *workspace, const struct cells *from, const struct cells *to,
                     size_t count, bool merge, struct error *error);

/* The same for an array of 64-bit integers. */
bool workspace_fetch_words(struct workspace *workspace, void *from, void *to, size_t count,
                           bool merge, struct error *error);

/* Has a device finish cells that only this workspace has added to, and fetches what comes of that.
 * On both sides the states follow the counts, and fill whole words. */
bool workspace_finish(struct workspace *workspace, const struct finishing *finishing,
                      uint64_t *finished, struct finishing_counts *counts, struct error *error);
