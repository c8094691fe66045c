#include "src/query/lowering/task_inputs.h"

#include "src/core/dtype.h"
#include "src/query/abscissa.h"
#include "src/query/comparison.h"
#include "src/query/conversion.h"
#include "src/query/labels.h"

static bool suits_task(const struct lowering *lowering, const struct syntax *node)
{
    const struct loaded *loaded = lowering_bare_use(lowering, node);
    return loaded && loaded->array != NO_ARRAY &&
           !lowering_bare_input(lowering->query, node)->packing_varies &&
           !lowering->query->request->reduction.finite_only;
}

/* Gives the task an input's array as it is, if that can be. */
static bool take_directly(struct lowering *lowering, int input, const struct syntax *node)
{
    if (!suits_task(lowering, node))
        return false;
    const struct loaded *loaded = lowering_bare_use(lowering, node);
    lowering->goals.direct[input] = loaded->array;
    lowering->query->computation->task.input[input] = loaded->encoding;
    return true;
}

/* The exact value of a packed element is no double, but it is two. This gives the upper one. */
static struct value upper_half(struct graph *graph, const struct loaded *loaded)
{
    return graph_ternary(graph, OP_FMA,
                         graph_cast(graph, loaded->element, DTYPE_FLOAT64, FLAG(INEXACT)),
                         loaded->scale, loaded->offset);
}

/* Has the program store the lower one for the task, and gives the upper. With a null reading the
 * lower is 0. Whatever is missing shows in the upper, so the lower needs no marker. */
static struct value store_lower_half(struct lowering *lowering, int input,
                                     const struct loaded *loaded, struct value value)
{
    struct graph *graph = lowering->graph;
    struct task *task = &lowering->query->computation->task;
    const struct value lower =
        loaded ? graph_ternary(graph, OP_FMA_REST,
                               graph_cast(graph, loaded->element, DTYPE_FLOAT64, FLAG(INEXACT)),
                               loaded->scale, loaded->offset)
               : graph_real(graph, DTYPE_FLOAT64, 0);
    lowering->goals.stored[input] = lower;
    task->input[input] = lowering->goals.encoding[input] = (struct encoding){.type = DTYPE_FLOAT64};
    task->inputs = input + 1;
    return loaded ? graph_join(graph, upper_half(graph, loaded), lower) : value;
}

/* Has the program look for the NaNs that, as markers of an input, make `value` missing. */
static void note_nans(struct lowering *lowering, struct value value)
{
    const struct query *query = lowering->query;
    struct graph *graph = lowering->graph;
    struct value any = {.node = NO_NODE};
    for (const struct syntax *node = query->tree.node; node <= query->value[0]; node++) {
        if (!lowering_is_input(query, node) ||
            !lowering_bare_input(query, node)->stated.nan_missing)
            continue;
        const struct value element = lowering->loaded[node->use].element,
                           is_nan = graph_binary(graph, OP_NOT_EQUAL, element, element);
        any = any.node == NO_NODE ? is_nan : graph_binary(graph, OP_OR, any, is_nan);
    }
    if (any.node != NO_NODE && query->value[0]->kind != SYNTAX_NAME)
        any = graph_binary(graph, OP_AND, any, graph_unary(graph, OP_IS_MISSING, value));
    if (any.node != NO_NODE)
        lowering->goals.nans = lowering_apply_where(lowering, any);
    lowering->query->notes_nans = any.node != NO_NODE;
}

/* A bare input is reduced as it is stored, and unpacked in the final rounding. */
static void lower_single(struct lowering *lowering, const struct syntax *node,
                         struct reduction_terms *terms)
{
    const struct loaded *loaded = lowering_bare_use(lowering, node);
    const struct input *input = lowering_bare_input(lowering->query, node);
    struct task *task = &lowering->query->computation->task;
    struct value value = loaded ? loaded->element : lowering_value_of(lowering, node);
    task->inputs = 1;
    terms->has_halves = loaded && input->packing_varies && terms->figures & SUMMED_FIGURES;
    if (terms->has_halves)
        value = store_lower_half(lowering, 1, loaded, value);
    else if (loaded && input->packing_varies)
        value = upper_half(lowering->graph, loaded);
    if (lowering->query->request->reduction.finite_only && dtype_is_float(value.type))
        value = graph_flag(lowering->graph, value, lowering_is_not_finite(lowering->graph, value),
                           FLAG(MISSING));
    if (terms->has_positions && terms->figures & FIGURE(NAN_COUNT))
        note_nans(lowering, value);
    lowering->goals.tallied = value = lowering_apply_where(lowering, value);
    if (!lowering->query->where && take_directly(lowering, 0, node))
        return;
    lowering_store_input(lowering, 0, value);
    if (loaded) {
        task->input->packed = loaded->encoding.packed;
        task->input->scale = loaded->encoding.scale;
        task->input->offset = loaded->encoding.offset;
    }
}

/* A small mask can instead make the weights missing, which then need computing only once, and the
 * values not at all. What it excludes is counted here, since the program will not see it.
 * Truth values need the program to be unsigned, and any 64-bit weight may equal a marker. */
static bool mask_goes_with_weights(struct lowering *lowering, struct value values,
                                   struct value weights)
{
    struct query *query = lowering->query;
    return query->where && query->weights && !values.is_truth &&
           !dtype_is_64_bit_integer(weights.type) && suits_task(lowering, query->value[0]) &&
           !suits_task(lowering, query->weights) &&
           !(graph_flags(lowering->graph, weights) & FLAG(INEXACT)) &&
           compile_count_excluded(
               lowering->graph, &query->arrays,
               lowering_apply_where(lowering, graph_truth(lowering->graph, true)),
               &query->excluded);
}

/* Weighted figures are exact for packed data too. Values of one packing are taken as they are
 * stored, and unpacked in the final rounding. Other packed values, and packed weights, are taken in
 * halves. `y` may be null if the query has no weights. */
static void take_packed_exactly(struct lowering *lowering, struct reduction_terms *terms,
                                struct value *x, struct value *y)
{
    const struct query *query = lowering->query;
    const struct loaded *values = lowering_bare_use(lowering, query->value[0]),
                        *weights =
                            query->weights ? lowering_bare_use(lowering, query->weights) : NULL;
    const bool values_vary = values && lowering_bare_input(query, query->value[0])->packing_varies,
               weights_are_packed =
                   weights && (weights->encoding.packed ||
                               lowering_bare_input(query, query->weights)->packing_varies);
    if (values && values->encoding.packed) {
        *x = values->element;
        terms->packing = values->encoding;
    }
    terms->has_halves = values_vary || weights_are_packed;
    if (terms->has_halves)
        *x = store_lower_half(lowering, LOWER_VALUES, values_vary ? values : NULL, *x);
    if (weights_are_packed) /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): see above */
        *y = store_lower_half(lowering, LOWER_WEIGHTS, weights, *y);
}

/* A dot product, or values and their weights. */
static void lower_pair(struct lowering *lowering, struct reduction_terms *terms)
{
    const struct query *query = lowering->query;
    const struct syntax *second = query->weights ? query->weights : query->value[1];
    struct task *task = &query->computation->task;
    struct graph *graph = lowering->graph;
    struct value x = lowering_value_of(lowering, query->value[0]),
                 y = lowering_value_of(lowering, second);
    task->inputs = 2;
    if (query->weights)
        take_packed_exactly(lowering, terms, &x, &y);
    if (query->weights && query->request->operation.figures & (FIGURE(VAR) | FIGURE(STD)) &&
        !y.is_truth)
        y = graph_flag(graph, y, graph_binary(graph, OP_LESS, y, graph_integer(graph, y.type, 0)),
                       FLAG(NEGATIVE_WEIGHT));
    const bool masks_weights = mask_goes_with_weights(lowering, x, y);
    if (masks_weights)
        y = lowering_flag_outside(lowering, y, FLAG(MISSING));
    else
        x = lowering_apply_where(lowering, x);
    lowering->goals.tallied = graph_join(graph, x, y);
    if ((query->where && !masks_weights) || !take_directly(lowering, 0, query->value[0]))
        lowering_store_input(lowering, 0, x);
    if (task->inputs > LOWER_WEIGHTS || !take_directly(lowering, 1, second))
        lowering_store_input(lowering, 1, y);
    task->input[0].packed &= !terms->packing.packed;
}

/* The weights come with the links. */
static void lower_linked(struct lowering *lowering, struct reduction_terms *terms)
{
    const struct query *query = lowering->query;
    struct task *task = &query->computation->task;
    struct value x = lowering_value_of(lowering, query->value[0]);
    task->inputs = 2;
    task->has_links = true;
    task->input[1] = (struct encoding){.type = DTYPE_FLOAT64};
    take_packed_exactly(lowering, terms, &x, NULL);
    lowering->goals.tallied = x = lowering_apply_where(lowering, x);
    if (query->where || !take_directly(lowering, 0, query->value[0]))
        lowering_store_input(lowering, 0, x);
    task->input[0].packed = false;
}

static void store_keys(struct lowering *lowering, int store, struct value keys)
{
    lowering->goals.stored[store] = keys;
    lowering->goals.encoding[store] = dtype_with_marker(keys.type);
}

/* The sum of the weights, by the bin of each value. */
static void lower_weighted_bins(struct lowering *lowering, struct reduction_terms *terms)
{
    const struct query *query = lowering->query;
    const struct loaded *loaded = lowering_bare_use(lowering, query->value[0]);
    const struct value weights = lowering_value_of(lowering, query->weights),
                       values =
                           loaded && lowering_bare_input(query, query->value[0])->packing_varies
                               ? upper_half(lowering->graph, loaded)
                               : lowering_value_of(lowering, query->value[0]);
    terms->type = weights.type;
    terms->is_truth = weights.is_truth;
    lower_single(lowering, query->weights, terms);
    store_keys(lowering, STORE_KEYS, graph_cast(lowering->graph, values, DTYPE_FLOAT64, 0));
    lowering->goals.tallied = graph_join(lowering->graph, lowering->goals.tallied, values);
}

/* A NaN is no label, just as a missing value is none. */
static struct value labels_of(const struct lowering *lowering)
{
    struct graph *graph = lowering->graph;
    struct value labels = lowering_value_of(lowering, lowering->query->labels);
    if (dtype_is_float(labels.type))
        labels = graph_flag(graph, labels, graph_binary(graph, OP_NOT_EQUAL, labels, labels),
                            FLAG(MISSING));
    return labels_are_masked(lowering->query)
               ? lowering_flag_outside(lowering, labels, FLAG(MISSING))
               : labels;
}

void lower_label_search(struct lowering *lowering)
{
    struct query *query = lowering->query;
    const struct value labels = labels_of(lowering);
    const enum dtype type = dtype_is_float(labels.type) ? DTYPE_FLOAT64 : DTYPE_INT64;
    lowering->goals.tallied = graph_cast(lowering->graph, labels, type, 0);
    store_keys(lowering, STORE_WRITTEN, lowering->goals.tallied);
    query->computation->written = STORE_WRITTEN;
    query->format.variables = 1;
    *query->format.variable =
        (struct result_variable){.encoding = dtype_with_marker(type), .computed = type};
}

/* A double must hold each side of a pair. `node` is null if the value is not just that node's. */
static void take_moment_input(struct lowering *lowering, int input, const struct syntax *node,
                              struct value value)
{
    if (dtype_is_64_bit_integer(value.type))
        lowering_store_input(lowering, input,
                             graph_cast(lowering->graph, value, DTYPE_FLOAT64, FLAG(INEXACT)));
    else if (!node || !take_directly(lowering, input, node))
        lowering_store_input(lowering, input, value);
}

static bool lower_moments(struct lowering *lowering, struct reduction_terms *terms,
                          struct error *error)
{
    struct query *query = lowering->query;
    const struct value first =
        lowering_apply_where(lowering, lowering_value_of(lowering, query->value[0]));
    struct value second = query->value[1] ? lowering_value_of(lowering, query->value[1]) : first;
    uint64_t limit;
    if (!query->value[1]) {
        if (!abscissa_load(query, &second, terms, error))
            return false;
        if (second.node == NO_NODE &&
            !lowering_load_indices(lowering, __builtin_ctz(query->reduced), &second, &limit, error))
            return false;
    }
    query->computation->task.inputs = 2;
    take_moment_input(lowering, 0, query->where ? NULL : query->value[0], first);
    take_moment_input(lowering, 1, query->value[1], second);
    lowering->goals.tallied = graph_join(lowering->graph, first, second);
    for (int i = 0; i < 2; i++)
        if (lowering->goals.stored[i].node != NO_NODE)
            lowering->goals.tallied =
                graph_join(lowering->graph, lowering->goals.tallied, lowering->goals.stored[i]);
    return true;
}

/* The second input is each element's index along the one axis that is reduced. */
static bool lower_indices(struct lowering *lowering, struct reduction_terms *terms,
                          struct error *error)
{
    struct query *query = lowering->query;
    struct value indices;
    if (!lowering_load_indices(lowering, __builtin_ctz(query->reduced), &indices,
                               &terms->index_limit, error))
        return false;
    query->computation->task.inputs = 2;
    lowering_store_input(lowering, 1, indices);
    return true;
}

/* Brings dates to one side's units. Returns the side that it has changed, or a negative number. */
static int align_dates(struct lowering *lowering, struct value side[2])
{
    struct conversion by;
    const int moved = lowering->query->request->conversion.ignore_units
                          ? -1
                          : comparison_date_conversion(lowering->query, &by);
    if (moved < 0 || !conversion_changes(by))
        return -1;
    side[moved] = conversion_apply(lowering->graph, side[moved], by);
    return moved;
}

/* Where a pair is excluded, both of its sides are missing, and so equal. */
static void lower_comparison(struct lowering *lowering)
{
    const struct query *query = lowering->query;
    struct task *task = &query->computation->task;
    struct value side[2] = {lowering_value_of(lowering, query->value[0]),
                            lowering_value_of(lowering, query->value[1])};
    const int moved = align_dates(lowering, side);
    for (int i = 0; i < 2; i++) {
        const struct loaded *loaded = lowering_bare_use(lowering, query->value[i]);
        side[i] = lowering_apply_where(lowering, side[i]);
        if (query->where || i == moved || !loaded || loaded->encoding.packed ||
            !take_directly(lowering, i, query->value[i]))
            lowering_store_input(lowering, i, side[i]);
    }
    lowering->goals.tallied = graph_join(lowering->graph, side[0], side[1]);
    task->inputs = 2;
    task->atol = query->request->reduction.atol;
    task->rtol = query->request->reduction.rtol;
}

bool lower_task_inputs(struct lowering *lowering, struct reduction_terms *terms,
                       struct error *error)
{
    const struct query *query = lowering->query;
    if (query->labels)
        store_keys(lowering, STORE_KEYS,
                   graph_cast(lowering->graph, labels_of(lowering), DTYPE_INT64, 0));
    if (terms->map == MAP_LINKS) {
        lower_linked(lowering, terms);
    } else if (terms->map == MAP_BINS) {
        lower_weighted_bins(lowering, terms);
    } else if (terms->figures & PAIR_FIGURES) {
        if (!lower_moments(lowering, terms, error))
            return false;
    } else if (terms->figures == FIGURE(COMPARISON)) {
        lower_comparison(lowering);
    } else if (terms->weighted || query->value[1]) {
        lower_pair(lowering, terms);
    } else {
        lower_single(lowering, query->value[0], terms);
    }
    return !(terms->figures & INDEX_FIGURES && query->along_axes) ||
           lower_indices(lowering, terms, error);
}
