#include "src/query/labels.h"

#include "src/core/dtype.h"
#include "src/core/memory.h"
#include "src/reduce/edges.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* An axis of length 1 in an operand is broadcast, even where the domain has that length too. */
static axis_mask axes_of_use(const struct use *use)
{
    axis_mask axes = 0;
    for (int own = 0; own < use->view.ndim; own++)
        if (use->view.axis[own] != NO_AXIS && use_whole_length(use, own) != 1)
            axes |= (axis_mask)1 << use->view.axis[own];
    return axes;
}

/* Lowering refuses the index of an unknown axis. */
static axis_mask axes_of_expression(const struct query *query, const struct syntax *root)
{
    bool *needed = syntax_needed(&query->tree, root);
    axis_mask axes = 0;
    for (const struct syntax *node = query->tree.node; node <= root; node++) {
        struct error ignored;
        int axis;
        if (!needed[node - query->tree.node])
            continue;
        if (node->kind == SYNTAX_NAME)
            axes |= axes_of_use(&query->domain.use[node->use]);
        if (node->kind == SYNTAX_INDEX &&
            domain_find_axis(&query->domain, "index", node->name, &axis, &ignored))
            axes |= (axis_mask)1 << axis;
    }
    free(needed);
    return axes;
}

axis_mask labels_axes(const struct query *query)
{
    return axes_of_expression(query, query->labels);
}

bool labels_are_masked(const struct query *query)
{
    return query->where && !(axes_of_expression(query, query->where) & ~labels_axes(query));
}

void labels_narrow_domain(struct query *query)
{
    const axis_mask axes = labels_axes(query);
    for (int d = 0; d < query->domain.shape.ndim; d++)
        if (!axis_in(axes, d))
            domain_shorten(&query->domain, d, MIN(query->domain.shape.size[d], 1));
    query->grouped = NO_AXIS;
}

/* The table's items have 8 bytes. */
static bool define_keyed(struct query *query, enum map_kind kind, const void *items, uint64_t count,
                         uint64_t targets, struct error *error)
{
    struct sparse_map *map = &query->computation->map;
    const int axis = query->domain.shape.ndim;
    if (!domain_add_axis(&query->domain, axis, error) ||
        !buffer_open(&map->table, count * sizeof(uint64_t), error))
        return false;
    memcpy(map->table.data, items, map->table.bytes);
    map->kind = kind;
    map->table_items = (uint32_t)count;
    map->missing_key = *dtype_with_marker(kind == MAP_BINS ? DTYPE_FLOAT64 : DTYPE_INT64).marker;
    map->axes = (axis_mask)1 << axis;
    map->targets[axis] = targets;
    query->reduced |= map->axes;
    return true;
}

bool labels_define(struct query *query, struct error *error)
{
    const struct request_stage *stage = &query->request->stage;
    const int axis = query->domain.shape.ndim;
    query->reduced |= labels_axes(query);
    if (!define_keyed(query, MAP_LABELS, stage->label, stage->label_count, stage->label_count,
                      error))
        return false;
    query->targets.name[axis] = "label";
    query->targets.coordinate[axis].key =
        memcpy(allocate(stage->label_count, sizeof *stage->label), stage->label,
               stage->label_count * sizeof *stage->label);
    return true;
}

bool bins_define(struct query *query, struct error *error)
{
    const struct request_reduction *reduction = &query->request->reduction;
    query->computation->map.even = edges_as_even(reduction->edges, reduction->bins);
    query->reduced = UINT32_MAX;
    return define_keyed(query, MAP_BINS, reduction->edges, reduction->bins + 1,
                        histogram_counters(reduction->bins), error);
}
