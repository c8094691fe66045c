#include "src/engine/pass/band_tiles.h"

#include <stdlib.h>

struct cell_map cell_map_of(const struct query *query, const struct plan *plan, uint64_t k)
{
    const struct sparse_map *sparse = &query->computation->map;
    const int d = query->grouped;
    struct cell_map map = {.reduced = plan->reduced,
                           .grouped = d,
                           .sparse = sparse->kind == MAP_NONE ? NULL : sparse,
                           .region = query_region(query),
                           .cells = grid_box(&plan->kept, k)};
    if (d != NO_AXIS) {
        map.group_of = &query->groups.of_step;
        map.first_index = map.region->start[d];
        map.first_group = map.cells.start[d] - map.first_index;
        map.groups = plan->box_groups;
        map.group_cells = plan->tile_cells;
        map.cells.size[d] = 1;
    }
    return map;
}

static struct grid steps_of_box(const struct query *query, const struct plan *plan, uint64_t k)
{
    if (!plan->cuts_targets)
        return plan->steps;
    const struct box cells = grid_box(&plan->kept, k),
                     sources =
                         sparse_map_sources(&query->computation->map, &plan->steps.region, &cells);
    return grid_over(&sources, &plan->steps.first);
}

/* Tiles go across the band first, so that workers at work together add to different cells. A box
 * may have fewer tiles than another, and then its last numbers give empty ones. */
static struct box numbered_tile(const struct band_tiles *tiles, uint64_t number,
                                struct cell_map *map)
{
    const struct plan *plan = tiles->plan;
    const uint64_t box = number % tiles->boxes, j = number / tiles->boxes;
    const struct grid steps = steps_of_box(tiles->query, plan, tiles->first + box);
    *map = cell_map_of(tiles->query, plan, tiles->first + box);
    map->first = box * plan->box_groups * plan->tile_cells;
    return j < steps.count ? plan_tile_among(plan, &steps, tiles->first + box, j)
                           : (struct box){.ndim = plan->steps.region.ndim};
}

/* Without the steps at either end that it would pass over, so that a device decodes none of them.
 */
static void trim(struct box *tile, const struct cell_map *map)
{
    const int d = map->grouped;
    struct step_ranges part = {.map = map, .tile = *tile};
    for (tile->size[d] = 0; step_ranges_next(&part);) {
        if (tile->size[d] == 0)
            tile->start[d] = part.range.start[d];
        tile->size[d] = part.range.start[d] + part.range.size[d] - tile->start[d];
    }
}

struct box band_tile(const struct band_tiles *tiles, uint64_t index, struct cell_map *map)
{
    struct box tile = numbered_tile(tiles, tiles->listed ? tiles->listed[index] : index, map);
    if (map->grouped != NO_AXIS)
        trim(&tile, map);
    return tile;
}

struct box band_cells(const struct band_tiles *tiles, uint64_t run)
{
    const uint64_t groups = tiles->plan->box_groups;
    const int d = tiles->query->grouped;
    struct box cells = grid_box(&tiles->plan->kept, tiles->first + run / groups);
    if (d != NO_AXIS) {
        cells.start[d] += run % groups;
        cells.size[d] = run % groups < cells.size[d];
    }
    return cells;
}

struct band_tiles band_tiles_of(const struct query *query, const struct plan *plan, uint64_t first,
                                uint64_t boxes)
{
    struct band_tiles tiles = {
        query, plan, first, boxes, boxes * plan->steps.count, boxes * plan->box_groups, NULL, NULL};
    const int d = query->grouped;
    if (d == NO_AXIS && !plan->cuts_targets)
        return tiles;
    uint64_t *listed = NULL, count = 0, most = 0;
    for (uint64_t k = first; k < first + boxes; k++)
        most = MAX(most, steps_of_box(query, plan, k).count);
    for (uint64_t number = 0; number < boxes * most; number++) {
        struct cell_map map;
        const struct box tile = band_tile(&tiles, number, &map);
        if (box_count(&tile) > 0) {
            listed = array_with_room(listed, count, sizeof *listed);
            listed[count++] = number;
        }
    }
    tiles.listed = listed;
    tiles.count = count;
    if (d == NO_AXIS || reduction_scatters(&query->reduction))
        return tiles;
    const struct box others = box_flatten(&plan->steps.region, (axis_mask)1 << d);
    tiles.steps = allocate(tiles.runs, sizeof *tiles.steps);
    for (uint64_t run = 0; run < tiles.runs; run++) {
        const struct box cells = band_cells(&tiles, run);
        if (cells.size[d] > 0)
            tiles.steps[run] = box_count(&others) *
                               query->groups.steps[cells.start[d] - query_region(query)->start[d]];
    }
    return tiles;
}

void band_tiles_free(struct band_tiles *tiles)
{
    free(tiles->listed);
    free(tiles->steps);
}
