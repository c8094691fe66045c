/* What a walk through two files has found. */
#pragma once

#include "src/diff/contents.h"

struct finding {
    char *path; /* that of a field is DATASET.FIELD, and that of an attribute OBJECT@NAME */
    enum finding_kind {
        FOUND_NUMBERS, /* two arrays that are left for a job to compare */

        FOUND_DATASET,  /* any other, which has been compared or is in one file only */
        FOUND_METADATA, /* an attribute, a dimension, a group or a named type that differs */
    } kind;
    char *reason;             /* why the two differ, unless the tally says so; or null */
    struct value_tally tally; /* of FOUND_DATASET */
    size_t number;            /* of the findings before it */
};

/* Start from zeroed ones. */
struct findings {
    struct finding *item;
    size_t count;
    uint64_t attributes; /* pairs that were compared */
};

/* `reason` may be null. The finding stays in place until the next is added. */
struct finding *findings_add(struct findings *findings, enum finding_kind kind, const char *path,
                             const char *reason);

/* Sorts them by path. Where the files of a series have each given one for a path, the first that
 * differs stands for all. */
void findings_merge(struct findings *findings);
void findings_free(struct findings *findings);
