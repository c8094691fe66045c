#include "src/query/lowering/values.h"

#include "src/core/dtype.h"
#include "src/query/conversion.h"

struct typed *lowering_typed_of(const struct lowering *lowering, const struct syntax *node)
{
    return &lowering->typed[node - lowering->query->tree.node];
}

/* x - x is 0 only if x is finite. */
struct value lowering_is_not_finite(struct graph *graph, struct value value)
{
    return graph_as_truth(graph, graph_binary(graph, OP_SUB, value, value));
}

struct value lowering_convert(struct graph *graph, struct value value, enum dtype type,
                              flag_set if_changed)
{
    const struct value converted = graph_cast(graph, value, type, if_changed);
    if (type != DTYPE_FLOAT32 || value.type != DTYPE_FLOAT64)
        return converted;
    const struct value was_finite = graph_not(graph, lowering_is_not_finite(graph, value));
    return graph_flag(
        graph, converted,
        graph_binary(graph, OP_AND, was_finite, lowering_is_not_finite(graph, converted)),
        FLAG(OVERFLOW));
}

static bool is_in_mask(const struct query *query, const struct syntax *node)
{
    return query->where && !query_is_of_values(query, node) && node <= query->where;
}

bool lowering_load_indices(struct lowering *lowering, int axis, struct value *value,
                           uint64_t *limit, struct error *error)
{
    struct query *query = lowering->query;
    const struct use *primary = query->domain.primary,
                     *use = primary && use_axis_along(primary, axis) != NO_AXIS
                                ? primary
                                : query->domain.along[axis];
    const int own = use ? use_axis_along(use, axis) : NO_AXIS;
    *limit = use ? use_whole_length(use, own) : 1;
    if (!use || !use_is_cut(use, own) || box_count(&query->domain.shape) == 0) {
        *value = use ? arrays_load_indices(&query->arrays, lowering->graph, use, own)
                     : graph_integer(lowering->graph, DTYPE_INT64, 0);
        return true;
    }
    double *indices =
        arrays_hold_doubles(&query->arrays, lowering->graph, (axis_mask)1 << axis, value, error);
    if (!indices)
        return false;
    for (uint64_t i = 0; i < use->view.pick[own].count; i++)
        indices[i] = (double)use_whole_index(use, own, pick_index(&use->view.pick[own], i));
    *value = graph_cast(lowering->graph, *value, DTYPE_INT64, 0);
    return true;
}

static bool type_index(struct lowering *lowering, const struct syntax *node, struct error *error)
{
    uint64_t limit;
    int axis;
    if (!domain_find_axis(&lowering->query->domain, "index", node->name, &axis, error))
        return syntax_blame(node, error);
    return lowering_load_indices(lowering, axis, &lowering_typed_of(lowering, node)->value, &limit,
                                 error);
}

bool lowering_is_input(const struct query *query, const struct syntax *node)
{
    return node->kind == SYNTAX_NAME && query->domain.use[node->use].measure == MEASURE_NONE;
}

static bool takes_dtype(const struct query *query, const struct syntax *node)
{
    return query->request->conversion.typed && query_is_of_values(query, node) && !node->result &&
           (node->kind == SYNTAX_NUMBER || lowering_is_input(query, node));
}

bool lowering_type_nodes(struct lowering *lowering, struct error *error)
{
    const struct query *query = lowering->query;
    const struct request *request = query->request;
    for (const struct syntax *node = query->tree.node; node < query->tree.node + query->tree.nodes;
         node++) {
        struct typed *typed = lowering_typed_of(lowering, node), argument[MAX_ARGUMENTS];
        for (int i = 0; i < node->arguments; i++)
            argument[i] = *lowering_typed_of(lowering, node->argument[i]);
        if (node->kind == SYNTAX_CALL &&
            !typing_call(lowering->graph, node, argument, is_in_mask(query, node), typed, error))
            return false;
        if (node->kind == SYNTAX_INDEX && !type_index(lowering, node, error))
            return false;
        if (node->kind == SYNTAX_CALL || node->kind == SYNTAX_INDEX)
            continue;
        *typed = node->kind == SYNTAX_NUMBER
                     ? (struct typed){.is_number = true, .number = node->number}
                     : (struct typed){.value = lowering->loaded[node->use].value};
        if (takes_dtype(query, node) &&
            (!typed->is_number || (!node->text && !dtype_is_float(request->conversion.type))))
            *typed = (struct typed){
                .value = lowering_convert(lowering->graph, typing_value(lowering->graph, *typed),
                                          request->conversion.type, FLAG(CHANGED))};
    }
    return !query->where ||
           typing_check_condition(query->where, *lowering_typed_of(lowering, query->where), error);
}

bool lowering_is_converted(const struct query *query, const struct syntax *node)
{
    return node == query->value[0] && conversion_changes(query->conversion);
}

struct value lowering_value_of(const struct lowering *lowering, const struct syntax *node)
{
    const struct query *query = lowering->query;
    struct graph *graph = lowering->graph;
    struct value value = typing_value(graph, *lowering_typed_of(lowering, node));
    if (lowering_is_converted(query, node))
        value = conversion_apply(graph, value, query->conversion);
    if (query->request->reading.skip_nan && node->kind != SYNTAX_NAME && node != query->where &&
        dtype_is_float(value.type))
        value = graph_flag(graph, value, graph_binary(graph, OP_NOT_EQUAL, value, value),
                           FLAG(MISSING));
    return value;
}

struct value lowering_flag_outside(const struct lowering *lowering, struct value value,
                                   flag_set flag)
{
    struct graph *graph = lowering->graph;
    const struct value inside =
        typing_mask_truth(graph, lowering_value_of(lowering, lowering->query->where));
    return graph_flag(graph, value, graph_not(graph, inside), flag);
}

struct value lowering_apply_where(const struct lowering *lowering, struct value value)
{
    return lowering->query->where ? lowering_flag_outside(lowering, value, FLAG(EXCLUDED)) : value;
}

void lowering_store_input(struct lowering *lowering, int input, struct value value)
{
    const bool marked = graph_flags(lowering->graph, value) & LEFT_OUT;
    lowering->goals.stored[input] = value;
    lowering->goals.encoding[input] =
        marked ? dtype_with_marker(value.type) : (struct encoding){.type = value.type};
    lowering->query->computation->task.input[input] = lowering->goals.encoding[input];
}

const struct loaded *lowering_bare_use(const struct lowering *lowering, const struct syntax *node)
{
    const struct query *query = lowering->query;
    return lowering_is_input(query, node) && !takes_dtype(query, node) &&
                   !lowering_is_converted(query, node)
               ? &lowering->loaded[node->use]
               : NULL;
}

const struct input *lowering_bare_input(const struct query *query, const struct syntax *node)
{
    return lowering_is_input(query, node) ? query->domain.use[node->use].input : NULL;
}
