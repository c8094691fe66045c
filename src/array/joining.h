/* How the files of a series become one array. docs/series.md has the rules. */
#pragma once

#include "src/array/input.h"

struct joining {
    enum { NOT_JOINED, JOINED, STACKED } way;
    int axis;       /* of the joined array */
    bool has_times; /* that order the files; `input->times` then says where the first has them */
    bool are_durations; /* those times count from no date */
    bool shares_times;  /* the files are stacked, and should all have the times that it says */
};

/* Collective. `guide` is null, or an input of the same files that has been joined already. */
bool joining_choose(struct input *input, const struct input *guide, const struct team *team,
                    struct joining *joining, struct error *error);

/* Of several inputs from the same files, the one with the highest of these leads. */
int joining_precedence(const struct input *input);
