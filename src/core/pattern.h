/* Generated data. An element depends on its index alone, and on nothing but IEEE arithmetic, so
 * any number of ranks on any machines make the same array. docs/commands.md gives the values. */
#pragma once

#include "kernels/common/element.h"

enum pattern_kind {
    PATTERN_UNIFORM,
    PATTERN_NORMAL,
    PATTERN_RAMP,
    PATTERN_CONSTANT,
    PATTERN_ILL_CONDITIONED,
    PATTERN_COUNT,
};

extern const char *const pattern_names[PATTERN_COUNT];

struct pattern {
    enum pattern_kind kind;
    enum dtype type;
    uint64_t seed;
    uint64_t elements; /* of the whole array */
};

/* Output number `index` of the SplitMix64 generator. */
uint64_t random_bits(uint64_t stream, uint64_t index);

/* Writes the `count` elements from index `first` on. */
void pattern_fill(const struct pattern *pattern, uint64_t first, uint64_t count, void *out);
