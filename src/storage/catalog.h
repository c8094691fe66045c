/* The datasets of a file, and finding the one that the user means. */
#ifndef CUDIST_CATALOG_H
#define CUDIST_CATALOG_H

#include "src/storage/dimensions.h"
#include "src/storage/layout.h"

struct entry {
    const char *path;
    const char *link;            /* where a soft or external link leads; otherwise null */
    hid_t dataset;               /* negative if it cannot be opened */
    const struct layout *layout; /* null if it cannot be opened */
    struct object_names *names;  /* of the file that holds it, or null */
};

/* For an entry with a layout. It goes through the whole index of chunks. */
uint64_t entry_stored_bytes(const struct entry *entry);

/* Calls `visit` for each dataset and each dangling link, in order of name. Links to groups are not
 * followed, so a cycle of links ends. */
bool catalog_walk(const char *file, void (*visit)(const struct entry *entry, void *context),
                  void *context, struct error *error);

/* Opens `*path`, or if that is null the file's only numeric dataset, and sets `*path` to it. A
 * failure says what is there instead. Links are followed with the list `access`. Where the path is
 * DATASET.FIELD, `*field` points to the field in it, and otherwise it is null. */
bool catalog_open(const char *file, char **path, const char **field, hid_t access, hid_t *dataset,
                  struct error *error);

/* The path of the variable that a name means in a group, which may be in a group above. The root is
 * "". Null if
 * there is none. The caller frees it. */
char *catalog_find(const char *file, const char *group, const char *name, bool *is_coordinate);

/* Adds the paths of the numeric datasets: all, or only those that describe no other. */
bool catalog_list(const char *file, bool all, struct text_list *paths, struct error *error);

#endif
