/* The datasets of a file, and finding the one that the user means. A failure names the file. */
#pragma once

#include "src/core/error.h"
#include "src/core/text.h"
#include "src/format/format.h"

struct entry {
    const char *path;
    const char *link;          /* where a soft or external link leads; otherwise null */
    bool is_external;          /* the link leads to another file */
    struct variable *variable; /* null if it cannot be opened */
};

/* Calls `visit` for each dataset and each dangling link, in order of name. Soft links to groups are
 * not followed, since those have another name. Each group is visited once, so a cycle of links
 * ends. */
bool catalog_walk(struct file *file, void (*visit)(const struct entry *entry, void *context),
                  void *context, struct error *error);

/* The dataset that a file alone stands for: its default signal in NeXus, or its only numeric one.
 * The caller frees the path. */
bool catalog_default(struct file *file, char **path, struct error *error);

/* Opens a dataset, or DATASET.FIELD. A failure gives null, and says what is there instead. */
struct variable *catalog_open(struct file *file, const char *path, struct error *error);

/* Adds the path if the file has it, and otherwise those that match it as a pattern, in natural
 * order. A link counts even if it dangles, so that opening it gives the reason. */
bool catalog_match(struct file *file, const char *pattern, struct text_list *paths,
                   struct error *error);

/* True if the file can be read, and nothing in it matches. */
bool catalog_lacks(const char *file, const char *pattern);

/* The path of the variable that a name means in a group, which may be in a group above. The root is
 * "". Null if there is none. The caller frees it. */
char *catalog_find(struct file *file, const char *group, const char *name, bool *is_coordinate);
enum catalog_choice {
    CATALOG_NUMERIC,   /* every numeric dataset */
    CATALOG_DATA,      /* those of them that describe no other */
    CATALOG_VARIABLES, /* and also those that do but are fields themselves, as a surface pressure is
                        */
    CATALOG_CONTENTS,  /* datasets of any type that describe no other */
    CATALOG_COORDINATES, /* dimensions, auxiliary coordinates, bounds and grid mappings */
};

/* Adds their paths. */
bool catalog_list(struct file *file, enum catalog_choice choice, struct text_list *paths,
                  struct error *error);
