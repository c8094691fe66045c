/* Pointers that are found by a text, in logarithmic time. Start from a zeroed map. */
#ifndef CUDIST_CORE_MAP_H
#define CUDIST_CORE_MAP_H

struct map {
    struct map_entry {
        char *key;
        void *value;
        struct map_entry *next;
    } * first, *last; /* in the order of adding */
    void *tree;
};

/* Null if the key is absent. */
void *map_get(const struct map *map, const char *key);

/* Where the key's value is kept. A key that is new is copied, and has a null value. */
void **map_slot(struct map *map, const char *key);

/* `free_value` may be null. */
void map_free(struct map *map, void (*free_value)(void *));

#endif
