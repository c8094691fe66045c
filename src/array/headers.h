/* The first look at the files of a series. The ranks share it out, and tell each other what they
 * found. */
#pragma once

#include "src/array/input.h"

struct header {
    struct member member;
    uint64_t
        length; /* along the axis that joins them: the variable's, or more if it has more times */
    struct times times;       /* empty unless the series has times, or its files share them */
    int reductions;           /* over time, that the variable's `cell_methods` tell of */
    uint64_t varying_scalars; /* see likeness.h */
    char *units;              /* of the variable itself, or null */
};

/* Collective. Checks each file against the input's own dataset, which is the first. Unless
 * `first_times` is null, it reads each file's times, which that says where to find in the first.
 * The caller frees the headers, one for each member, after a failure too. */
bool headers_read(const struct input *input, const struct team *team,
                  const struct times *first_times, struct header **headers, struct error *error);
void headers_free(struct header *headers, size_t count);
