/* The operations of a job's expressions, with their types, each once. */
#pragma once

#include "kernels/common/program.h"
#include "src/core/box.h"

enum { NO_NODE = -1 };

/* An instruction that has nodes in place of registers. A load has its array in `array`. */
struct node {
    enum op op;
    enum dtype in, out, type;
    int operand[3]; /* NO_NODE past the last; each comes before the node, until `compile` */
    int array;
    uint64_t constant;

    axis_mask axes; /* of the domain, that it varies along */
    flag_set flags; /* that it may have */
};

struct graph {
    struct node *node;
    int nodes;
};

/* A node, seen as of a type that its register holds. */
struct value {
    int node;
    enum dtype type;
    bool is_truth; /* 0 or 1; its type is then uint8 */
};

void graph_free(struct graph *graph);

struct value graph_load(struct graph *graph, int array, uint64_t column,
                        const struct encoding *encoding, axis_mask axes);

/* The type must hold the integer. */
struct value graph_integer(struct graph *graph, enum dtype type, int128 integer);
struct value graph_real(struct graph *graph, enum dtype type, double real);
struct value graph_truth(struct graph *graph, bool truth);

/* `if_changed` is raised where that gives another number. */
struct value graph_cast(struct graph *graph, struct value value, enum dtype type,
                        flag_set if_changed);

/* True where it is not 0. */
struct value graph_as_truth(struct graph *graph, struct value value);

/* For operands of one type. A comparison gives a truth value, and the rest give that type. */
struct value graph_unary(struct graph *graph, enum op op, struct value a);
struct value graph_binary(struct graph *graph, enum op op, struct value a, struct value b);
struct value graph_ternary(struct graph *graph, enum op op, struct value a, struct value b,
                           struct value c);

struct value graph_not(struct graph *graph, struct value truth);

/* These give `value` the flags of the other, and the second also raises flags where that is true.
 */
struct value graph_join(struct graph *graph, struct value value, struct value other);
struct value graph_flag(struct graph *graph, struct value value, struct value condition,
                        flag_set raised);

static inline flag_set graph_flags(const struct graph *graph, struct value value)
{
    return graph->node[value.node].flags;
}
