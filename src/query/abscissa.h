/* What a trend is taken against: the dates or the coordinate of the one axis that is reduced, or
 * else its indices. */
#pragma once

#include "src/query/query.h"

struct abscissa {
    const char *units; /* that the slope is per, or null */
    double unit;       /* how many of the values make one of those */
};

/* For a query whose axes are defined. */
struct abscissa abscissa_of(const struct query *query);

/* Holds the values, unless they are the indices; `*value` then has no node. */
bool abscissa_load(struct query *query, struct value *value, struct error *error);
