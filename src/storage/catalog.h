/* The datasets of a file, and finding the one that the user means. */
#ifndef CUDIST_CATALOG_H
#define CUDIST_CATALOG_H

#include "src/storage/dimensions.h"
#include "src/storage/layout.h"

struct entry {
    const char *path;
    const char *link;            /* where a soft or external link leads; otherwise null */
    bool is_external;            /* the link leads to another file */
    hid_t dataset;               /* negative if it cannot be opened */
    const struct layout *layout; /* null if it cannot be opened */
    struct object_names *names;  /* of the file that holds it, or null */
};

/* For an entry with a layout. It goes through the whole index of chunks. */
uint64_t entry_stored_bytes(const struct entry *entry);

/* Calls `visit` for each dataset and each dangling link, in order of name. Soft links to groups are
 * not followed, since those have another name. Each group of another file is visited once, so a
 * cycle of links ends. */
bool catalog_walk(const char *file, void (*visit)(const struct entry *entry, void *context),
                  void *context, struct error *error);

/* The dataset that a file alone stands for: its default signal in NeXus, or its only numeric one.
 * The caller frees the path. */
bool catalog_default(const char *file, char **path, struct error *error);

/* Opens a dataset. A failure says what is there instead. Links are followed with the list `access`.
 * Where the path is DATASET.FIELD, `*field` points to the field in it, and otherwise it is null. */
bool catalog_open(const char *file, const char *path, const char **field, hid_t access,
                  hid_t *dataset, struct error *error);

/* Adds the path if the file has it, and otherwise those that match it as a pattern, in natural
 * order. A link counts even if it dangles, so that opening it gives the reason. */
bool catalog_match(const char *file, const char *pattern, struct text_list *paths,
                   struct error *error);

/* The path of the variable that a name means in a group, which may be in a group above. The root is
 * "". Null if
 * there is none. The caller frees it. */
char *catalog_find(const char *file, const char *group, const char *name, bool *is_coordinate);

enum catalog_choice {
    CATALOG_NUMERIC,   /* every numeric dataset */
    CATALOG_DATA,      /* those of them that describe no other */
    CATALOG_VARIABLES, /* and also those that do but are fields themselves, as a surface pressure is
                        */
    CATALOG_CONTENTS,  /* datasets of any type that describe no other */
    CATALOG_COORDINATES, /* dimensions, auxiliary coordinates, bounds and grid mappings */
};

/* Adds their paths. */
bool catalog_list(const char *file, enum catalog_choice choice, struct text_list *paths,
                  struct error *error);

#endif
