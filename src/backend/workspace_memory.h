/* The sizes that laying out a workspace and running tiles in it must agree on. */
#ifndef CUDIST_WORKSPACE_MEMORY_H
#define CUDIST_WORKSPACE_MEMORY_H

#include "src/backend/workspace.h"

static inline size_t item_bytes(const struct workspace *workspace, int array)
{
    return array_element_bytes(&workspace->setup.computation->array[array]);
}

static inline size_t written_bytes(const struct workspace *workspace, size_t elements)
{
    const struct computation *computation = workspace->setup.computation;
    return elements * computation_store_bytes(computation, computation->written);
}

static inline size_t totals_bytes(const struct workspace *workspace)
{
    return task_totals(&workspace->setup.computation->task) * sizeof(struct totals);
}

static inline bool reads_in_pieces(const struct workspace_setup *setup)
{
    return setup->buffer_elements < setup->tile_elements;
}

/* The room in a half of the uploader's buffer. A tile that is read whole must fit in one. */
static inline size_t half_elements(const struct workspace_setup *setup)
{
    return setup->buffer_elements / (reads_in_pieces(setup) ? 2 : 1);
}

#endif
