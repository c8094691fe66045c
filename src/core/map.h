/* Pointers that are found by a text, in logarithmic time. Start from a zeroed map. */
#pragma once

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

/* Gives the value that the key had, or null. */
void *map_put(struct map *map, const char *key, void *value);

/* `free_value` may be null. */
void map_free(struct map *map, void (*free_value)(void *));
