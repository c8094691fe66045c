#include "src/core/map.h"

#include "src/core/memory.h"
#include "src/core/text.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

static struct map_entry *find(const struct map *map, const char *key)
{
    struct map_entry **found = tfind(&(struct map_entry){.key = (char *)key}, &map->tree, by_key);
    return found ? *found : NULL;
}

void *map_get(const struct map *map, const char *key)
{
    const struct map_entry *entry = find(map, key);
    return entry ? entry->value : NULL;
}

void **map_slot(struct map *map, const char *key)
{
    struct map_entry *entry = find(map, key);
    if (!entry) {
        entry = allocate(1, sizeof *entry);
        entry->key = text_copy(key);
        must_have(tsearch(entry, &map->tree, by_key));
        *(map->first ? &map->last->next : &map->first) = entry;
        map->last = entry;
    }
    return &entry->value;
}

void *map_put(struct map *map, const char *key, void *value)
{
    void **slot = map_slot(map, key), *old = *slot;
    *slot = value;
    return old;
}

void map_free(struct map *map, void (*free_value)(void *))
{
    for (struct map_entry *entry = map->first; entry; entry = entry->next) {
        if (free_value)
            free_value(entry->value);
        free(entry->key);
    }
    tdestroy(map->tree, free);
    *map = (struct map){0};
}
