/* A sparse map sends the elements of a launch to cells, where the axes alone do not say which.
 *
 * Blocks, labels and bins scatter: each element goes to one cell at most. Links gather: each cell
 * has a list of elements, with a weight for each. */
#pragma once

#include "kernels/common/cells.h"
#include "kernels/common/counting.h"

enum map_kind {
    MAP_NONE,
    MAP_BLOCKS, /* by the element's position */
    MAP_LABELS, /* by its key, an int64, among the rising ones of the table */
    MAP_BINS,   /* by its key, a float64, among the table's edges; the cells are a histogram's
                   counters */
    MAP_LINKS,
};

/* The input that has the keys. It follows those of the task. */
enum { INPUT_KEYS = MAX_TASK_INPUTS };

#define NO_CELL UINT64_MAX

/* Index i along it lies i * stride elements on, and (i + phase) / block * cell_stride cells. So a
 * kept axis has blocks of 1, and a reduced one a cell_stride of 0. */
struct map_axis {
    uint32_t size, stride, block, phase;
    uint64_t cell_stride;
};

/* A cell has a link for each pair of one from the outer list and one from the inner. Their indices
 * add up, and their weights multiply. Between rectilinear grids the lists are those of the
 * latitudes and the longitudes. Otherwise the inner one has all the links, and the outer one a
 * neutral link. */
struct map_link {
    uint32_t index[2]; /* along the two source axes; an outer link's second is 0 */
    double weight;
};

/* It lies in the table, so many bytes in. Entry e has the links from start[e] to start[e + 1]. */
struct link_list {
    size_t starts, links;
    uint32_t per_target[2]; /* the entries from one target to the next, along each target axis */
};

/* The part of an axis that a launch has. The stride is in elements for a source, and else in cells.
 */
struct map_range {
    uint32_t first, size;
    uint64_t stride;
};

struct map_args {
    enum map_kind kind;
    const void *table; /* in the back end's memory */
    /* Innermost first. With links these are the other axes. */
    uint32_t count;
    int axes;
    struct map_axis axis[MAX_AXIS_GROUPS];
    /* For labels and bins, the first has those that the launch has cells for. A target grid of one
     * axis is a single row. */
    struct map_range target[2], source[2];
    struct link_list list[2];
    uint64_t most_links; /* of one cell */
    uint32_t table_items;
    uint64_t missing_key;
    struct even_bins even;
};

/* The cell of the element with this row-major number, apart from what a key or a link adds. */
PORTABLE uint64_t map_locate(const struct map_args *map, uint32_t number, uint32_t *offset)
{
    uint64_t cell = 0;
    *offset = 0;
    for (int i = 0; i < map->axes; i++) {
        const struct map_axis *axis = &map->axis[i];
        const uint32_t index = number % axis->size;
        number /= axis->size;
        *offset += index * axis->stride;
        cell += (index + axis->phase) / axis->block * axis->cell_stride;
    }
    return cell;
}

PORTABLE uint64_t label_number(const struct map_args *map, int64_t label)
{
    const int64_t *labels = (const int64_t *)map->table;
    const uint64_t beyond_first = (uint64_t)label - (uint64_t)*labels;
    /* Most sets of labels have no gaps. */
    if (beyond_first < map->table_items && labels[beyond_first] == label)
        return beyond_first;
    uint32_t first = 0;
    for (uint32_t left = map->table_items; left > 1; left -= left / 2)
        first += labels[first + left / 2] <= label ? left / 2 : 0;
    return labels[first] == label ? first : NO_CELL;
}

PORTABLE uint64_t bin_number(const struct map_args *map, double value)
{
    struct counting bins;
    bins.table_words = map->table_items + 1;
    bins.even = map->even;
    bins.bounds = map->table;
    return bin_counter(&bins, value);
}

/* Its cell among those of the launch, or NO_CELL. */
PORTABLE uint64_t map_target(const struct map_args *map, uint64_t key)
{
    if (key == map->missing_key)
        return NO_CELL;
    const uint64_t number = map->kind == MAP_LABELS ? label_number(map, (int64_t)key)
                                                    : bin_number(map, double_of_bits(key));
    return number - map->target[0].first < map->target[0].size ? number - map->target[0].first
                                                               : NO_CELL;
}

/* Goes through the elements of a map that scatters, in row-major order. */
struct map_walk {
    uint32_t number, offset; /* of the next element */
    uint32_t left_in_row, left_in_block;
    uint64_t cell;
    uint64_t key, target; /* the last that was looked up */
};

PORTABLE struct map_walk map_walk_from(const struct map_args *map, uint32_t number)
{
    const struct map_walk walk = {
        number, 0, 0, 0, 0, map->missing_key, map->kind == MAP_BLOCKS ? 0 : NO_CELL};
    return walk;
}

/* Gives the next element's cell, or NO_CELL, and its offset in the inputs. */
PORTABLE uint64_t map_walk_next(const struct map_args *map, const void *keys, struct map_walk *walk,
                                uint32_t *offset)
{
    const struct map_axis *row = &map->axis[0];
    if (walk->left_in_row == 0) {
        const uint32_t index = walk->number % row->size;
        walk->cell = map_locate(map, walk->number, &walk->offset);
        walk->left_in_row = row->size - index;
        walk->left_in_block = row->block - (index + row->phase) % row->block;
    } else if (walk->left_in_block == 0) {
        walk->cell += row->cell_stride;
        walk->left_in_block = row->block;
    }
    *offset = walk->offset;
    walk->offset += row->stride;
    walk->number++, walk->left_in_row--, walk->left_in_block--;
    if (map->kind != MAP_BLOCKS && ((const uint64_t *)keys)[*offset] != walk->key) {
        walk->key = ((const uint64_t *)keys)[*offset];
        walk->target = map_target(map, walk->key);
    }
    return walk->target == NO_CELL ? NO_CELL : walk->cell + walk->target;
}

PORTABLE bool map_is_separable(const struct map_args *map)
{
    return map->list[0].per_target[0] != 0;
}

/* A cell of a map that gathers. */
struct linked_cell {
    uint64_t cell;
    uint32_t offset; /* of its sources, along the other axes */
    const struct map_link *outer, *inner;
    uint32_t outers, inners;
};

PORTABLE uint64_t map_linked_cells(const struct map_args *map)
{
    return (uint64_t)map->count * map->target[0].size * map->target[1].size;
}

PORTABLE const struct map_link *links_in(const void *table, const struct link_list *list,
                                         uint32_t y, uint32_t x, uint32_t *count)
{
    const uint32_t *start = (const uint32_t *)((const char *)table + list->starts) +
                            y * list->per_target[0] + x * list->per_target[1];
    *count = start[1] - start[0];
    return (const struct map_link *)((const char *)table + list->links) + start[0];
}

PORTABLE struct linked_cell map_linked_cell(const struct map_args *map, uint64_t number)
{
    const struct map_range *rows = &map->target[0], *columns = &map->target[1];
    const uint64_t row = number / columns->size, other = row / rows->size;
    const uint32_t x = (uint32_t)(number - row * columns->size),
                   y = (uint32_t)(row - other * rows->size);
    struct linked_cell linked;
    linked.cell =
        map_locate(map, (uint32_t)other, &linked.offset) + y * rows->stride + x * columns->stride;
    linked.outer =
        links_in(map->table, &map->list[0], rows->first + y, columns->first + x, &linked.outers);
    linked.inner =
        links_in(map->table, &map->list[1], rows->first + y, columns->first + x, &linked.inners);
    return linked;
}

/* `base` is the cell's own offset. False if the source lies outside the launch. */
PORTABLE bool link_source(const struct map_range source[2], uint32_t base, struct map_link outer,
                          struct map_link inner, uint32_t *offset)
{
    const uint32_t y = outer.index[0] + inner.index[0] - source[0].first,
                   x = inner.index[1] - source[1].first;
    *offset = base + y * (uint32_t)source[0].stride + x * (uint32_t)source[1].stride;
    return y < source[0].size && x < source[1].size;
}
