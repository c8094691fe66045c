/* The datasets that an operand stands for: one in each of its files, or as many as a pattern in the
 * dataset's path matches. */
#pragma once

#include "src/cluster/team.h"
#include "src/core/error.h"

struct members {
    struct text_list files, datasets; /* a path in both for each; there is at least one */
    size_t skipped;                   /* files that lack the dataset */
    bool by_pattern;                  /* of datasets */
};

/* Collective. Start from zeroed members, and free them after a failure too. */
bool members_find(struct members *members, const struct team *team, const struct text_list *files,
                  const char *dataset, bool skip_absent, struct error *error);
void members_free(struct members *members);

/* For an error about one of several files: adds the cure, if the cause is that it lacks the
 * dataset. */
void members_hint_at_skipping(const char *file, const char *dataset, struct error *error);

/* Where their names count up and a number is left out, a text that says so; otherwise null. The
 * caller frees it. */
char *members_describe_gap(const struct members *members);
