/* The running results of output cells that span several tiles, shared by a rank's lanes. A cell is
 * a partial, and a full exact sum that is touched only when the partial overflows. */
#ifndef CUDIST_PANEL_H
#define CUDIST_PANEL_H

#include "kernels/common/partial.h"
#include "src/cluster/team.h"
#include "src/core/memory.h"

#include <pthread.h>

enum { PANEL_LOCKS = 64 };

struct panel {
    const struct task *task;
    struct exact_view form;
    struct buffer partials, words, spilled;
    pthread_mutex_t lock[PANEL_LOCKS];
};

size_t panel_cell_bytes(const struct task *task);

/* Close it after a failure too. */
bool panel_open(struct panel *panel, const struct task *task, size_t cells, struct error *error);
void panel_close(struct panel *panel);

/* Adds a tile's partials to the cells from `first` on. For any thread. */
void panel_add(struct panel *panel, size_t first, const struct axes *axes, const void *tile,
               const struct partial *partials);

/* Collective. Leaves the first `cells` combined on rank 0, and empty elsewhere. */
void panel_combine(struct panel *panel, const struct team *team, size_t cells);

/* Empties a cell and gives its result. If that partial is not exact, the whole sum has been copied
 * to `sum`, which has the panel's form. */
struct partial panel_take(struct panel *panel, size_t cell, struct exact_view sum);

#endif
