/* The two objects that lie at one path of two files, and what the user wants compared. */
#pragma once

#include "src/diff/findings.h"

struct diff_terms {
    const struct text_list *excluded; /* see exclusion.h */
    const struct text_list *chosen;   /* the paths to compare, or null for all */
    bool data_only;                   /* no attributes, dimensions or groups */
    bool without_coordinates;
    bool raw, ignore_units;
    struct tolerance tolerance;
};

struct object_pair {
    const struct diff_terms *terms;
    const char *path;
    const char *file[2];        /* for messages */
    bool is_of_series;          /* either file is one of several */
    bool is_divided_otherwise;  /* into more files on one side than on the other */
    struct variable *object[2]; /* either may be null */
    struct findings *findings;
};

/* Adds a finding with a reason. */
void pair_differs(const struct object_pair *pair, enum finding_kind kind, const char *path,
                  const char *format, ...) PRINTF_LIKE(4, 5);

/* For a failure at `path`. True if it was with STATUS_DIFFERENT, which becomes a finding. */
bool pair_take_failure(const struct object_pair *pair, enum finding_kind kind, const char *path,
                       struct error *error);
