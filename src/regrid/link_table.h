/* Laying out the table of a sparse map's links. */
#pragma once

#include "src/backend/sparse_map.h"

#define MAX_LINKS (UINT64_C(1) << 31)

/* A list that is being filled in. Entry e has the links from start[e] to start[e + 1]. */
struct open_list {
    uint32_t *start;
    struct map_link *link;
};

/* Both give the map a zeroed table, or fail if it would take more than its share of `budget`. The
 * first has an entry for each row of the targets and then one for each column. The second has one
 * for each target, of which a row has `columns`. */
bool link_table_open_separable(struct sparse_map *map, const uint64_t entries[2],
                               const uint64_t links[2], uint64_t budget, struct open_list list[2],
                               struct error *error);
bool link_table_open(struct sparse_map *map, uint64_t targets, uint64_t columns, uint64_t links,
                     uint64_t budget, struct open_list *list, struct error *error);

/* Once the table is filled in. */
void link_table_finish(struct sparse_map *map);
bool link_table_is_empty(const struct sparse_map *map);
