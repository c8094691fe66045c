/* From a graph to a program. */
#pragma once

#include "src/query/arrays.h"

/* What the program is for. */
struct goals {
    struct value stored[STORE_COUNT]; /* with NO_NODE for those that it does not store */
    struct encoding encoding[STORE_COUNT];
    struct value tallied; /* whose flags go to the totals */
    struct value nans;    /* for OP_NOTE_NANS, or with NO_NODE */
    int direct[2];        /* as in `struct computation`, but among all the arrays */
};

struct goals goals_none(void);

/* Sets the computation's arrays and program. What depends only on small arrays, such as the cosine
 * of a latitude, is computed here once and held. */
bool compile(struct graph *graph, struct arrays *arrays, const struct goals *goals,
             struct computation *computation, struct error *error);

/* Counts the elements of the domain at which a value is excluded. False unless it depends only on
 * small arrays, so that this is quick. */
bool compile_count_excluded(const struct graph *graph, const struct arrays *arrays,
                            struct value value, uint64_t *excluded);
