/* Which values a quantile lies between, and its exact value from those. */
#pragma once

#include "src/core/parse.h"
#include "src/core/rounding.h"

enum { MAX_QUANTILES = 1000 };

enum quantile_method { METHOD_LINEAR, METHOD_LOWER, METHOD_HIGHER, METHOD_NEAREST, METHOD_COUNT };
extern const char *const quantile_method_names[METHOD_COUNT];

struct quantiles {
    int count;
    const struct fraction *q;
    enum quantile_method method;
};

/* The values that must be selected from each cell, at most. */
static inline int quantiles_targets(const struct quantiles *quantiles)
{
    return quantiles->count * (quantiles->method == METHOD_LINEAR ? 2 : 1);
}

/* A target is the value that has `rank` others before it. */
struct targets {
    uint64_t values;                  /* that the cell has */
    uint64_t rank[2 * MAX_QUANTILES]; /* rising, and then the last again */
    struct {
        int lower, upper;      /* targets */
        struct fraction share; /* of the way from one to the other */
    } of_quantile[MAX_QUANTILES];
};

/* Sets the targets for a cell of so many values, at least 1, unless they are set so already. */
void targets_choose(struct targets *targets, const struct quantiles *quantiles, uint64_t values);

/* The value at a share of the way between two stored elements, rounded once to `type`. */
struct rounded quantile_between(enum dtype type, const struct encoding *encoding, uint64_t lower,
                                uint64_t upper, struct fraction share);
