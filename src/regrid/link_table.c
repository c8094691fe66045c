#include "src/regrid/link_table.h"

#include "src/core/budget.h"
#include "src/core/memory.h"
#include "src/core/text.h"

#include <inttypes.h>
#include <sys/param.h>

static bool open_lists(struct sparse_map *map, const uint64_t entries[2], const uint64_t links[2],
                       uint64_t budget, struct open_list list[2], struct error *error)
{
    size_t bytes = 0;
    if (links[0] > MAX_LINKS || links[1] > MAX_LINKS)
        return FAIL(error, "a map has at most 2^31 links, and this one %" PRIu64,
                    MAX(links[0], links[1]));
    for (int i = 0; i < 2; i++) {
        map->list[i].starts = bytes;
        map->list[i].links = bytes +=
            roundup((entries[i] + 1) * sizeof(uint32_t), sizeof(struct map_link));
        bytes += links[i] * sizeof(struct map_link);
    }
    if (bytes > budget_share(budget, SHARE_MAP))
        return FAIL(error,
                    "its %" PRIu64 " links take %s, and may have half of the memory budget; they "
                    "need --memory %" PRIu64 "M",
                    links[1] + (map->is_separable ? links[0] : 0), text_size(bytes).text,
                    divide_up(2 * bytes, MIB) + 1);
    if (!buffer_open(&map->table, bytes, error))
        return false;
    map->kind = MAP_LINKS;
    for (int i = 0; i < 2; i++)
        list[i] =
            (struct open_list){(uint32_t *)((char *)map->table.data + map->list[i].starts),
                               (struct map_link *)((char *)map->table.data + map->list[i].links)};
    return true;
}

bool link_table_open_separable(struct sparse_map *map, const uint64_t entries[2],
                               const uint64_t links[2], uint64_t budget, struct open_list list[2],
                               struct error *error)
{
    map->is_separable = true;
    map->list[0].per_target[0] = map->list[1].per_target[1] = 1;
    map->entries[0] = entries[0], map->entries[1] = entries[1];
    return open_lists(map, entries, links, budget, list, error);
}

bool link_table_open(struct sparse_map *map, uint64_t targets, uint64_t columns, uint64_t links,
                     uint64_t budget, struct open_list *list, struct error *error)
{
    struct open_list both[2];
    map->list[1].per_target[0] = (uint32_t)columns;
    map->list[1].per_target[1] = 1;
    map->entries[0] = 1, map->entries[1] = targets;
    if (!open_lists(map, map->entries, (uint64_t[]){1, links}, budget, both, error))
        return false;
    *list = both[1];
    both[0].start[1] = 1;
    both[0].link->weight = 1;
    return true;
}

bool link_table_is_empty(const struct sparse_map *map)
{
    bool is = false;
    for (int i = 0; i < 2; i++)
        is |= ((uint32_t *)((char *)map->table.data + map->list[i].starts))[map->entries[i]] == 0;
    return is;
}

void link_table_finish(struct sparse_map *map)
{
    map->most_links = 1;
    map->share_doubt = 1e-9;
    for (int i = 0; i < 2; i++) {
        const uint32_t *start = (uint32_t *)((char *)map->table.data + map->list[i].starts);
        uint32_t most = 1;
        for (uint64_t e = 0; e < map->entries[i]; e++)
            most = MAX(most, start[e + 1] - start[e]);
        map->most_links *= most;
    }
}
