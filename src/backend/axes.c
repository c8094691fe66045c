#include "src/backend/axes.h"

struct axes axes_of(const struct box *part, const struct box *box, axis_mask reduced)
{
    struct axes axes = {.cells = {.count = 1}, .steps = {.count = 1}};
    const struct axis_set *previous = NULL;
    uint32_t stride = 1;
    for (int d = box->ndim - 1; d >= 0; stride *= (uint32_t)box->size[d--]) {
        struct axis_set *set = axis_in(reduced, d) ? &axes.steps : &axes.cells;
        uint32_t size = (uint32_t)part->size[d];
        if (size == 1)
            continue;
        if (set != previous ||
            stride != set->stride[set->groups - 1] * set->size[set->groups - 1]) {
            set->size[set->groups] = 1;
            set->stride[set->groups++] = stride;
        }
        set->size[set->groups - 1] *= size;
        set->count *= size;
        previous = set;
    }
    const struct axis_set single = {.count = 1, .groups = 1, .size = {1}, .stride = {1}};
    if (axes.cells.groups == 0)
        axes.cells = single;
    if (axes.steps.groups == 0)
        axes.steps = single;
    return axes;
}

/* The cells of a slab follow one another. */
static size_t first_cell_of(const struct box *slab, const struct box *tile, axis_mask reduced)
{
    size_t first = 0;
    for (int d = 0; d < tile->ndim; d++)
        if (!axis_in(reduced, d))
            first = first * tile->size[d] + (slab->start[d] - tile->start[d]);
    return first;
}

static uint64_t group_at(const struct cell_map *map, uint64_t index)
{
    return (uint64_t)sequence_at(map->group_of, index - map->first_index);
}

static bool is_wanted(const struct cell_map *map, uint64_t index)
{
    return group_at(map, index) - map->first_group < map->groups;
}

bool step_ranges_next(struct step_ranges *ranges)
{
    const struct cell_map *map = ranges->map;
    const bool is_first = !ranges->started;
    ranges->started = true;
    if (is_first)
        ranges->range = ranges->tile;
    if (!map || map->grouped == NO_AXIS)
        return is_first;
    uint64_t *start = &ranges->range.start[map->grouped], *size = &ranges->range.size[map->grouped];
    const uint64_t end = ranges->tile.start[map->grouped] + ranges->tile.size[map->grouped];
    for (*start += is_first ? 0 : *size; *start < end && !is_wanted(map, *start);)
        ++*start;
    for (*size = 0; *start + *size < end && is_wanted(map, *start + *size);)
        ++*size;
    return *size > 0;
}

bool cell_runs_next(struct cell_runs *runs)
{
    const struct cell_map *map = runs->map;
    const struct box *slab = runs->slab;
    const int d = map->grouped;
    struct box run = *slab;
    if (runs->done == (d == NO_AXIS ? 1 : slab->size[d]))
        return false;
    runs->first_cell = map->first;
    if (d != NO_AXIS) {
        const uint64_t first = slab->start[d] + runs->done, group = group_at(map, first);
        for (run.size[d] = 1; runs->done + run.size[d] < slab->size[d] &&
                              group_at(map, first + run.size[d]) == group;)
            run.size[d]++;
        runs->first_cell += (group - map->first_group) * map->group_cells;
        runs->offset = runs->done;
        for (int inner = d + 1; inner < slab->ndim; inner++)
            runs->offset *= slab->size[inner];
    }
    if (map->sparse) {
        const struct map_launch launch = {map->region, slab, &run, &map->cells, map->reduced};
        runs->first_cell += sparse_map_arguments(map->sparse, &launch, &runs->mapped);
    } else {
        runs->first_cell += first_cell_of(slab, runs->tile, map->reduced);
        runs->axes = axes_of(&run, slab, map->reduced);
    }
    runs->done += d == NO_AXIS ? 1 : run.size[d];
    return true;
}

struct kernel_args cell_run_arguments(struct cell_runs *runs, const struct kernel_args *slab,
                                      const void *table)
{
    const struct task *task = slab->task;
    const bool is_mapped = runs->map->sparse != NULL;
    struct kernel_args args = {.task = task,
                               .count = slab->count - runs->offset,
                               .scratch = slab->scratch,
                               .axes = is_mapped ? NULL : &runs->axes,
                               .map = is_mapped ? &runs->mapped : NULL,
                               .first_cell = runs->first_cell};
    runs->mapped.table = table;
    for (int i = 0; i < task->inputs; i++)
        args.input[i] =
            (const char *)slab->input[i] + runs->offset * dtype_size(task->input[i].type);
    if (is_mapped && runs->mapped.table_items > 0)
        args.input[INPUT_KEYS] = (const uint64_t *)slab->input[INPUT_KEYS] + runs->offset;
    return args;
}
