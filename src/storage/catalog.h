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
    uint64_t stored_bytes;
    struct object_names *names; /* of the file that holds it, or null */
};

/* Calls `visit` for each dataset and each dangling link, in order of name. Links to groups are not
 * followed, so a cycle of links ends. */
bool catalog_walk(const char *file, void (*visit)(const struct entry *entry, void *context),
                  void *context, struct error *error);

/* Opens `*path`, or if that is null the file's only numeric dataset, and sets `*path` to it. A
 * failure says what is there instead. Links are followed with the list `access`. */
bool catalog_open(const char *file, char **path, hid_t access, hid_t *dataset, struct error *error);

#endif
