#include "src/expr/graph.h"

#include "src/core/dtype.h"
#include "src/core/memory.h"

#include <stdlib.h>

void graph_free(struct graph *graph)
{
    free(graph->node);
}

static enum dtype in_register(struct value value)
{
    return value.is_truth ? TRUTH : register_type(value.type);
}

static bool nodes_equal(const struct node *a, const struct node *b)
{
    return a->op == b->op && a->in == b->in && a->out == b->out && a->type == b->type &&
           a->array == b->array && a->constant == b->constant &&
           memcmp(a->operand, b->operand, sizeof a->operand) == 0;
}

/* `result` has the type. The node comes with the flags that it can raise itself. */
static struct value add(struct graph *graph, struct node node, struct value result)
{
    node.out = in_register(result);
    node.type = result.type;
    for (int k = 0; k < 3 && node.operand[k] != NO_NODE; k++) {
        node.axes |= graph->node[node.operand[k]].axes;
        node.flags |= graph->node[node.operand[k]].flags;
    }
    if (node.op == OP_IS_MISSING)
        node.flags &= ~FLAG(MISSING);
    for (result.node = 0; result.node < graph->nodes; result.node++)
        if (nodes_equal(&graph->node[result.node], &node))
            return result;
    graph->node = array_with_room(graph->node, graph->nodes, sizeof node);
    graph->node[graph->nodes++] = node;
    return result;
}

#define NO_OPERANDS                                                                                \
    {                                                                                              \
        NO_NODE, NO_NODE, NO_NODE                                                                  \
    }

struct value graph_load(struct graph *graph, int array, uint64_t column,
                        const struct encoding *encoding, axis_mask axes)
{
    const struct node node = {OP_LOAD,        .operand = NO_OPERANDS,
                              .array = array, .constant = column,
                              .axes = axes,   .flags = encoding_has_missing(encoding)};
    return add(graph, node, (struct value){.type = dtype_writable(encoding->type)});
}

static struct value constant(struct graph *graph, struct value result, uint64_t bits)
{
    return add(graph, (struct node){OP_CONSTANT, .operand = NO_OPERANDS, .constant = bits}, result);
}

struct value graph_integer(struct graph *graph, enum dtype type, int128 integer)
{
    return constant(graph, (struct value){.type = type}, (uint64_t)integer);
}

struct value graph_real(struct graph *graph, enum dtype type, double real)
{
    return constant(graph, (struct value){.type = type}, element_of_real(type, real));
}

struct value graph_truth(struct graph *graph, bool truth)
{
    return constant(graph, (struct value){.type = TRUTH, .is_truth = true}, truth);
}

/* A wider integer type in the same register needs no instruction. */
struct value graph_cast(struct graph *graph, struct value value, enum dtype type,
                        flag_set if_changed)
{
    const struct value result = {value.node, type, false};
    const bool widens = dtype_promoted(value.type, type) == type &&
                        !(dtype_is_float(type) && dtype_is_64_bit_integer(value.type));
    if (widens && in_register(value) == register_type(type))
        return result;
    const flag_set flags =
        widens ? 0 : if_changed | (dtype_is_float(type) ? 0 : FLAG(MISFIT) << type);
    return add(graph,
               (struct node){OP_CAST, in_register(value), .operand = {value.node, NO_NODE, NO_NODE},
                             .constant = if_changed, .flags = flags},
               result);
}

struct value graph_as_truth(struct graph *graph, struct value value)
{
    return value.is_truth
               ? value
               : graph_binary(graph, OP_NOT_EQUAL, value, graph_integer(graph, value.type, 0));
}

struct value graph_ternary(struct graph *graph, enum op op, struct value a, struct value b,
                           struct value c)
{
    const bool gives_truth = op == OP_IS_MISSING || (op >= OP_LESS && op <= OP_NOT_EQUAL);
    const struct value typical = op == OP_WHERE ? b : a;
    struct node node = {op, in_register(typical), .operand = {a.node, b.node, c.node}};
    if (op >= OP_ADD && op <= OP_ABS && !dtype_is_float(a.type))
        node.flags = FLAG(UNDEFINED) | FLAG(MISFIT) << a.type;
    if (op == OP_FMA_REST)
        node.flags = FLAG(INEXACT);
    return add(graph, node,
               gives_truth ? (struct value){.type = TRUTH, .is_truth = true} : typical);
}

struct value graph_binary(struct graph *graph, enum op op, struct value a, struct value b)
{
    return graph_ternary(graph, op, a, b, (struct value){.node = NO_NODE});
}

struct value graph_unary(struct graph *graph, enum op op, struct value a)
{
    return graph_binary(graph, op, a, (struct value){.node = NO_NODE});
}

struct value graph_not(struct graph *graph, struct value truth)
{
    return graph_binary(graph, OP_XOR, truth, graph_truth(graph, true));
}

struct value graph_join(struct graph *graph, struct value value, struct value other)
{
    return graph_flags(graph, other) ? graph_binary(graph, OP_JOIN, value, other) : value;
}

struct value graph_flag(struct graph *graph, struct value value, struct value condition,
                        flag_set raised)
{
    return add(graph,
               (struct node){OP_FLAG, in_register(value),
                             .operand = {value.node, condition.node, NO_NODE}, .constant = raised,
                             .flags = raised},
               value);
}
