/* What `copy` takes of a file: its groups, arrays, named types and links. */
#pragma once

#include "src/format/file.h"

struct item {
    char *path;
    enum {
        ITEM_GROUP,
        ITEM_TYPE,
        ITEM_ARRAY,
        ITEM_SOFT_LINK,
        ITEM_HARD_LINK,
        ITEM_DANGLING_LINK
    } kind;
    char *target;       /* of a link */
    bool is_dimension;  /* of an array */
    bool is_coordinate; /* or bounds, or the like */
    bool is_term;       /* of a vertical coordinate's formula, or a measure of cells */
    char *parent;       /* of bounds: the path of their coordinate */
};

/* Each comes after its group, and in that in the order in which they were made. */
struct items {
    struct file *file;
    struct item *item;
    size_t count;
    bool is_whole; /* nothing is left out, and all lies in the file itself */
    bool has_all_dimensions, has_excluded;
};

/* `chosen` is null for all, or has the paths of variables, which come with what describes them.
 * What an external link leads to is taken in its place, unless that is missing. Start from zeroed
 * items, and free them after a failure too. */
bool items_list(struct items *items, struct open_files *shared, const char *path,
                const struct text_list *chosen, const struct text_list *excluded,
                struct error *error);
void items_free(struct items *items);

/* True if a pattern of --exclude matches the path, or a group on the way to it. */
bool items_exclude(const struct text_list *patterns, const char *path);

/* The caller closes it. Null after a failure. */
struct variable *item_open(const struct items *items, const struct item *item, struct error *error);

/* Puts the item's name in front of the error's text, and is false. */
#define FAIL_IN_ITEM(error, items, item)                                                           \
    FAIL_WITHIN(error, "%s:%s", (items)->file->path, (item)->path)
