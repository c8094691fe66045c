/* The patterns of --exclude. Each is PATH, PATH@ATTRIBUTE or @ATTRIBUTE, with a shell's wildcards,
 * of which "*" also matches slashes. A path without a slash in front may start in any group. */
#pragma once

#include "src/core/text.h"

/* A pattern for all that a group holds matches the group too. */
bool excludes_object(const struct text_list *patterns, const char *path, bool is_group);
bool excludes_attribute(const struct text_list *patterns, const char *path, const char *name);
