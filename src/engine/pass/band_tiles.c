#include "src/engine/pass/band_tiles.h"

#include <stdlib.h>

/* Tiles go across the band first, so that workers at work together add to different cells. */
static struct box numbered_tile(const struct band_tiles *tiles, uint64_t number,
                                struct cell_map *map)
{
    const struct query *query = tiles->query;
    const struct plan *plan = tiles->plan;
    const uint64_t box = number % tiles->boxes;
    const int d = query->grouped;
    *map = (struct cell_map){
        .reduced = plan->reduced, .first = box * plan->box_groups * plan->tile_cells, .grouped = d};
    if (d != NO_AXIS) {
        map->group_of = &query->groups.of_step;
        map->first_index = query_region(query)->start[d];
        map->first_group = grid_box(&plan->kept, tiles->first + box).start[d] - map->first_index;
        map->groups = plan->box_groups;
        map->group_cells = plan->tile_cells;
    }
    return plan_tile(plan, tiles->first + box, number / tiles->boxes);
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
    if (d == NO_AXIS)
        return tiles;
    const struct box others = box_flatten(&plan->steps.region, (axis_mask)1 << d);
    uint64_t *listed = NULL, count = 0;
    for (uint64_t number = 0; number < tiles.count; number++) {
        struct cell_map map;
        if (band_tile(&tiles, number, &map).size[d] > 0) {
            listed = array_with_room(listed, count, sizeof *listed);
            listed[count++] = number;
        }
    }
    tiles.listed = listed;
    tiles.count = count;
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
