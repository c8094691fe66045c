#include "src/backend/sparse_map.h"

#include <sys/param.h>

/* Indices from `low` up to `high`, which is not among them. */
struct span {
    uint64_t low, high;
};

/* The sources of one target, along the axis of a separable map's list. */
static struct span span_of_links(const struct sparse_map *map, int list, uint64_t target)
{
    struct span span = {UINT64_MAX, 0};
    uint32_t count;
    const struct map_link *link =
        links_in(map->table.data, &map->list[list], (uint32_t)target, (uint32_t)target, &count);
    for (uint32_t i = 0; i < count; i++) {
        span.low = MIN(span.low, link[i].index[list]);
        span.high = MAX(span.high, link[i].index[list] + UINT64_C(1));
    }
    return span;
}

static struct span sources_along(const struct sparse_map *map, int d, struct span targets)
{
    if (map->kind == MAP_BLOCKS)
        return (struct span){targets.low * map->block[d], targets.high * map->block[d]};
    struct span all = {UINT64_MAX, 0};
    for (uint64_t target = targets.low; target < targets.high; target++) {
        const struct span own = span_of_links(map, d == map->source_axis[1], target);
        all = (struct span){MIN(all.low, own.low), MAX(all.high, own.high)};
    }
    return (struct span){MIN(all.low, all.high), all.high};
}

static struct span span_within(const struct box *region, const struct box *box, int d)
{
    const uint64_t low = box->start[d] - region->start[d];
    return (struct span){low, low + box->size[d]};
}

struct box sparse_map_sources(const struct sparse_map *map, const struct box *region,
                              const struct box *cells)
{
    struct box sources = *region;
    for (int d = 0; d < region->ndim && sparse_map_is_local(map); d++) {
        if (!axis_in(map->axes, d))
            continue;
        const struct span span = sources_along(map, d, span_within(region, cells, d));
        sources.start[d] += span.low;
        sources.size[d] = MIN(span.high, region->size[d]) - span.low;
    }
    return sources;
}

/* Without the targets at either end that have no source in the launch. */
static struct span trim_targets(const struct sparse_map *map, int list, struct span targets,
                                struct span sources)
{
    struct span met = {targets.high, targets.low};
    for (uint64_t target = targets.low; target < targets.high; target++) {
        const struct span own = span_of_links(map, list, target);
        if (own.low < sources.high && own.high > sources.low)
            met = (struct span){MIN(met.low, target), target + 1};
    }
    return (struct span){MIN(met.low, met.high), met.high};
}

static struct map_range range_of(struct span span, uint64_t stride)
{
    return (struct map_range){(uint32_t)span.low, (uint32_t)(span.high - span.low), stride};
}

/* Neighbours are merged where one stride serves both, for the elements and for the cells. */
static void add_axis(struct map_args *args, struct map_axis axis)
{
    struct map_axis *inner = &args->axis[MAX(args->axes - 1, 0)];
    args->count *= axis.size;
    if (args->axes > 0 && inner->block == 1 && axis.block == 1 &&
        axis.stride == inner->stride * inner->size &&
        axis.cell_stride == inner->cell_stride * inner->size)
        inner->size *= axis.size;
    else if (axis.size > 1)
        args->axis[args->axes++] = axis;
}

/* A launch is never longer than MAX_LAUNCH_ELEMENTS, so a block of that length stands for any
 * longer one. */
static struct map_axis with_blocks(struct map_axis axis, uint64_t block, uint64_t first)
{
    axis.block = (uint32_t)MIN(block, MAX_LAUNCH_ELEMENTS);
    axis.phase = axis.block - (uint32_t)MIN(block - first % block, axis.block);
    return axis;
}

uint64_t sparse_map_arguments(const struct sparse_map *map, const struct map_launch *launch,
                              struct map_args *args)
{
    const struct map_range single = {0, 1, 0};
    uint64_t first_cell = 0, stride = 1, cell_stride = 1;
    *args = (struct map_args){map->kind,
                              .count = 1,
                              .target = {single, single},
                              .source = {single, single},
                              .list = {map->list[0], map->list[1]},
                              .most_links = map->most_links,
                              .table_items = map->table_items,
                              .missing_key = map->missing_key,
                              .even = map->even};
    for (int d = launch->region->ndim - 1; d >= 0;
         stride *= launch->slab->size[d], cell_stride *= launch->cells->size[d--]) {
        const struct span sources = span_within(launch->region, launch->part, d),
                          cells = span_within(launch->region, launch->cells, d);
        struct map_axis axis = {(uint32_t)launch->part->size[d], (uint32_t)stride, 1, 0, 0};
        const bool is_linked =
            map->kind == MAP_LINKS && (d == map->source_axis[0] || d == map->source_axis[1]);
        if (is_linked)
            args->source[d == map->source_axis[1]] = range_of(sources, stride);
        if (!axis_in(launch->reduced, d) || (axis_in(map->axes, d) && map->kind == MAP_BLOCKS)) {
            const uint64_t block = axis_in(map->axes, d) ? map->block[d] : 1;
            axis = with_blocks(axis, block, sources.low);
            axis.cell_stride = cell_stride;
            first_cell += (sources.low / block - cells.low) * cell_stride;
        } else if (axis_in(map->axes, d)) {
            const int which = map->kind == MAP_LINKS &&
                              (d == map->target_axis[1] || map->target_axis[1] == NO_AXIS);
            const struct span met =
                map->is_separable ? trim_targets(map, which, cells, sources) : cells;
            args->target[which] = range_of(met, cell_stride);
            first_cell += (met.low - cells.low) * cell_stride;
        }
        if (!is_linked)
            add_axis(args, axis);
    }
    if (args->axes == 0)
        args->axis[args->axes++] = (struct map_axis){1, 1, 1, 0, 0};
    return first_cell;
}
