/* A selector is one NAME=VALUE of --sel. It narrows all the uses of a domain along one axis. */
#pragma once

#include "src/query/domain.h"

struct selector {
    const char *text, *option;
    char *name, *value;
    bool has_key, takes_nearest;
    enum date_key key;
    int axis; /* of the domain, or NO_AXIS if no use has such a coordinate */
    bool is_taken;
};

/* Sets its text, name, value and key. The caller frees the name and the value. */
struct selector selector_parse(const char *text);

/* The axis of the domain that a coordinate of this name lies along, or NO_AXIS. */
int selector_find_axis(const struct domain *domain, const char *name);

/* The first use that has the coordinate chooses the positions, and the others take the same, unless
 * the alignment has set them apart. It fails if that leaves nothing. */
bool selector_apply(struct domain *domain, const struct selector *item, struct error *error);
