#include "src/query/lowering.h"

#include "src/core/budget.h"
#include "src/core/dtype.h"
#include "src/expr/typing.h"
#include "src/query/abscissa.h"
#include "src/query/comparison.h"
#include "src/query/compile.h"
#include "src/query/conversion.h"
#include "src/query/labels.h"
#include "src/query/measures.h"
#include "src/write/output.h"

#include <stdlib.h>
#include <sys/param.h>

struct lowering {
    struct query *query;
    struct graph *graph;
    struct loaded loaded[MAX_USES];
    struct typed *typed; /* for each node of the syntax */
    struct goals goals;
};

static struct typed *typed_of(const struct lowering *lowering, const struct syntax *node)
{
    return &lowering->typed[node - lowering->query->tree.node];
}

/* x - x is 0 only if x is finite. */
static struct value is_not_finite(struct graph *graph, struct value value)
{
    return graph_as_truth(graph, graph_binary(graph, OP_SUB, value, value));
}

/* The conversion that an option asks for. Unlike float32() in an expression, which is NumPy's, it
 * never turns a number into an infinity. */
static struct value convert(struct graph *graph, struct value value, enum dtype type,
                            flag_set if_changed)
{
    const struct value converted = graph_cast(graph, value, type, if_changed);
    if (type != DTYPE_FLOAT32 || value.type != DTYPE_FLOAT64)
        return converted;
    const struct value was_finite = graph_not(graph, is_not_finite(graph, value));
    return graph_flag(graph, converted,
                      graph_binary(graph, OP_AND, was_finite, is_not_finite(graph, converted)),
                      FLAG(OVERFLOW));
}

static bool is_in_mask(const struct query *query, const struct syntax *node)
{
    return query->where && !query_is_of_values(query, node) && node <= query->where;
}

/* Each element's index along an axis of the domain, in the whole input. Sets the length of that. */
static bool load_indices(struct lowering *lowering, int axis, struct value *value, uint64_t *limit,
                         struct error *error)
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
    return load_indices(lowering, axis, &typed_of(lowering, node)->value, &limit, error);
}

/* True for a name that stands for the values of an input, and not for a measure of it. */
static bool is_input(const struct query *query, const struct syntax *node)
{
    return node->kind == SYNTAX_NAME && query->domain.use[node->use].measure == MEASURE_NONE;
}

static bool takes_dtype(const struct query *query, const struct syntax *node)
{
    return query->request->conversion.typed && query_is_of_values(query, node) && !node->result &&
           (node->kind == SYNTAX_NUMBER || is_input(query, node));
}

/* --dtype converts every input of the values, and for an integer type a number that stands as an
 * operand. */
static bool type_nodes(struct lowering *lowering, struct error *error)
{
    const struct query *query = lowering->query;
    const struct request *request = query->request;
    for (const struct syntax *node = query->tree.node; node < query->tree.node + query->tree.nodes;
         node++) {
        struct typed *typed = typed_of(lowering, node), argument[MAX_ARGUMENTS];
        for (int i = 0; i < node->arguments; i++)
            argument[i] = *typed_of(lowering, node->argument[i]);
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
            *typed = (struct typed){.value = convert(lowering->graph,
                                                     typing_value(lowering->graph, *typed),
                                                     request->conversion.type, FLAG(CHANGED))};
    }
    return !query->where ||
           typing_check_condition(query->where, *typed_of(lowering, query->where), error);
}

static bool is_converted(const struct query *query, const struct syntax *node)
{
    return node == query->value[0] && conversion_changes(query->conversion);
}

/* Of the root of an expression. Its inputs' own NaNs are missing already under --skip-nan. */
static struct value value_of(const struct lowering *lowering, const struct syntax *node)
{
    const struct query *query = lowering->query;
    struct graph *graph = lowering->graph;
    struct value value = typing_value(graph, *typed_of(lowering, node));
    if (is_converted(query, node))
        value = conversion_apply(graph, value, query->conversion);
    if (query->request->reading.skip_nan && node->kind != SYNTAX_NAME && node != query->where &&
        dtype_is_float(value.type))
        value = graph_flag(graph, value, graph_binary(graph, OP_NOT_EQUAL, value, value),
                           FLAG(MISSING));
    return value;
}

/* Gives the value a flag where --where does not hold. */
static struct value flag_outside(const struct lowering *lowering, struct value value, flag_set flag)
{
    struct graph *graph = lowering->graph;
    const struct value inside =
        typing_mask_truth(graph, value_of(lowering, lowering->query->where));
    return graph_flag(graph, value, graph_not(graph, inside), flag);
}

static struct value apply_where(const struct lowering *lowering, struct value value)
{
    return lowering->query->where ? flag_outside(lowering, value, FLAG(EXCLUDED)) : value;
}

static bool writes_npy(const struct query *query)
{
    return output_kind_of(query->request->output.path) == OUTPUT_NPY;
}

static bool writes_halves(const struct query *query)
{
    return query->request->conversion.output_typed &&
           query->request->conversion.output_type == DTYPE_FLOAT16;
}

/* True if the output can mark a missing element with nothing else. */
static bool has_only_nan(const struct query *query)
{
    return writes_npy(query) || writes_halves(query);
}

/* An integer that may be missing becomes a float64 in a .npy file, if that holds it exactly. */
static bool check_npy_type(const struct query *query, enum dtype type, struct error *error)
{
    if (!query->request->conversion.output_typed && !dtype_is_64_bit_integer(type))
        return true;
    if (request_is_read(query->request))
        return FAIL_USAGE(
            error,
            "a missing value is read as NaN, which %s lacks; add --out-dtype float64, or --raw",
            dtype_name(type));
    return FAIL_USAGE(error,
                      "a .npy file marks missing values with NaN, which %s lacks; add --out-dtype "
                      "float64, or write .nc or .h5",
                      dtype_name(type));
}

/* NaN where it already means "missing" in the inputs. Otherwise a NaN is a value, and the marker
 * is netCDF's default fill. */
static void choose_marker(const struct query *query, struct encoding *result)
{
    bool nan_is_missing = false, nan_is_value = false;
    for (const struct input *input = query->scope.input;
         input < query->scope.input + query->scope.inputs; input++) {
        nan_is_missing |= input->stated.nan_missing;
        nan_is_value |= dtype_is_float(input->stated.type) && !input->stated.nan_missing;
    }
    result->nan_missing =
        dtype_is_float(result->type) && ((nan_is_missing && !nan_is_value) || has_only_nan(query));
    if (!result->nan_missing)
        result->marker[result->markers++] = dtype_default_fill(result->type);
}

/* Has the program store an input of the task. */
static void store_input(struct lowering *lowering, int input, struct value value)
{
    const bool marked = graph_flags(lowering->graph, value) & LEFT_OUT;
    lowering->goals.stored[input] = value;
    lowering->goals.encoding[input] =
        marked ? dtype_with_marker(value.type) : (struct encoding){.type = value.type};
    lowering->query->computation->task.input[input] = lowering->goals.encoding[input];
}

static struct reduction_terms terms_of(const struct query *query, struct value value)
{
    const struct request *request = query->request;
    const struct box steps =
        box_flatten(query_region(query), query->along_axes ? ~query->reduced : 0);
    const figure_set figures = request->operation.figures;
    struct reduction_terms terms = {
        .figures = figures,
        .ddof = request->reduction.ddof,
        .min_count = request->reduction.min_count,
        .has_min_count = request->reduction.has_min_count,
        .has_positions = figures & (FIGURE(NAN_COUNT) | FIGURE(COMPARISON))
                             ? !request->reduction.axes && !request->reduction.by
                             : figures & INDEX_FIGURES && !query->along_axes,
        .quantiles = request->reduction.quantiles,
        .bins = figures == FIGURE(HISTOGRAM) ? request->reduction.bins : 0,
        .edges = request->reduction.edges,
        .type = value.type,
        .is_truth = value.is_truth,
        .weighted = query->weights && !(figures & EXTREME_FIGURES),
        .least_steps = box_count(&steps),
        .most_steps = box_count(&steps)};
    if (query->grouped != NO_AXIS && query->groups.count > 0) {
        const uint64_t others = box_count(&steps) / steps.size[query->grouped];
        terms.most_steps = 0;
        for (uint64_t i = 0; i < query->groups.count; i++) {
            terms.least_steps = MIN(terms.least_steps, others * query->groups.steps[i]);
            terms.most_steps = MAX(terms.most_steps, others * query->groups.steps[i]);
        }
    }
    return terms;
}

/* A share that is meant to be the least allowed may fall short of it by the weights' rounding. A
 * share of 1 is of no such kind, since it says that no value is missing. */
static struct fraction less_doubt(struct fraction share, double doubt)
{
    const double below = 0x1p50, value = fraction_value(share);
    if (share.above == 0 || share.above == share.below)
        return share;
    return (struct fraction){(uint64_t)(fmax(value - doubt, value / 2) * below), (uint64_t)below};
}

/* A map changes the steps that a cell has, and what the figure is of. */
static void take_map(const struct query *query, struct reduction_terms *terms)
{
    const struct sparse_map *map = &query->computation->map;
    terms->map = map->kind;
    terms->has_positions &= map->kind == MAP_NONE;
    for (int d = 0; d < query->domain.shape.ndim && map->kind == MAP_BLOCKS; d++) {
        const uint64_t length = query->domain.shape.size[d];
        if (!query_is_mapped(query, d) || length == 0)
            continue;
        terms->most_steps = terms->most_steps / length * map->block[d];
        terms->least_steps = terms->least_steps / length * ((length - 1) % map->block[d] + 1);
    }
    /* A label that occurs need not do so in every group. */
    if (map->kind == MAP_LABELS)
        terms->least_steps =
            terms->least_steps > 0 &&
            !(query->grouped != NO_AXIS && axis_in(labels_axes(query), query->grouped));
    if (map->kind == MAP_BINS)
        *terms = (struct reduction_terms){FIGURE(SUM), .has_min_count = true, .map = MAP_BINS,
                                          .most_steps = terms->most_steps};
    if (map->kind != MAP_LINKS)
        return;
    terms->least_steps = terms->most_steps = map->most_links;
    terms->weighted = true;
    terms->min_valid = less_doubt(query->request->map.min_valid, map->share_doubt);
    if (!terms->is_converted && terms->type == DTYPE_FLOAT32)
        terms->is_converted = true, terms->converted_type = DTYPE_FLOAT32;
}

/* A window's results take the places of its values in the stage's file. So those are written in the
 * results' type, which needs room for a marker. */
static struct value as_window_takes_it(const struct lowering *lowering, struct value value)
{
    const struct query *query = lowering->query;
    const struct window *window = request_window(query->request);
    if (window->kind == WINDOW_RUN_LENGTH)
        return graph_cast(lowering->graph, typing_mask_truth(lowering->graph, value),
                          query->domain.shape.size[query->window_axis] <= INT32_MAX ? DTYPE_INT32
                                                                                    : DTYPE_INT64,
                          0);
    return graph_cast(lowering->graph, value,
                      window_adds(window) ? DTYPE_FLOAT64 : dtype_with_marker(value.type).type,
                      FLAG(INEXACT));
}

/* Where nothing can be missing, the elements that are written are those that are summed. */
static bool lower_calculation(struct lowering *lowering, struct error *error)
{
    struct query *query = lowering->query;
    const struct request *request = query->request;
    struct computation *computation = query->computation;
    struct encoding *written = &query->format.variable[0].encoding;
    struct value value = value_of(lowering, query->value[0]);
    if (request->conversion.typed && texts_equal(request->operation.symbol, "/") &&
        !dtype_is_float(request->conversion.type))
        return FAIL_USAGE(error, "a quotient cannot be %s; use --dtype float32 or float64",
                          dtype_name(request->conversion.type));
    /* --to-units computes in float64, and leaves a result its type. */
    if (is_converted(query, query->value[0]) && !request->conversion.output_typed &&
        typing_value(lowering->graph, *typed_of(lowering, query->value[0])).type == DTYPE_FLOAT32)
        value = convert(lowering->graph, value, DTYPE_FLOAT32, 0);
    if (request->conversion.output_typed && dtype_is_float(value.type) &&
        !dtype_is_float(request->conversion.output_type))
        value = graph_unary(lowering->graph, OP_ROUND, value);
    /* A float16 is rounded on its way to the file, from a float that holds the value. */
    if (writes_halves(query) && !request->output.path)
        return FAIL_USAGE(error, "--out-dtype float16 is for an output; name one with -o");
    if (request->conversion.output_typed && !(writes_halves(query) && dtype_is_float(value.type)))
        value = convert(lowering->graph, value,
                        writes_halves(query) ? DTYPE_FLOAT32 : request->conversion.output_type, 0);
    value = request_window(request) ? as_window_takes_it(lowering, value)
                                    : apply_where(lowering, value);
    if (writes_npy(query) && !dtype_is_float(value.type) &&
        graph_flags(lowering->graph, value) & LEFT_OUT) {
        if (!check_npy_type(query, value.type, error))
            return false;
        value = graph_cast(lowering->graph, value, DTYPE_FLOAT64, 0);
    }
    lowering->goals.tallied = value;
    computation->task.inputs = 1;
    store_input(lowering, 0, value);
    *written = (struct encoding){.type = value.type};
    computation->written = request->output.path ? STORE_FIRST : NO_STORE;
    if (request_window(request) ||
        (request->output.path && graph_flags(lowering->graph, value) & LEFT_OUT)) {
        choose_marker(query, written);
        computation->written = STORE_WRITTEN;
        lowering->goals.stored[STORE_WRITTEN] = value;
        lowering->goals.encoding[STORE_WRITTEN] = *written;
    }
    query->format.variable->computed = written->type;
    written->type = writes_halves(query) ? DTYPE_FLOAT16 : written->type;
    const struct reduction_terms terms = terms_of(query, value);
    query->reduction = reduction_for(&terms, &computation->task);
    /* Windows and reads report no totals, so they keep none. */
    if (request_window(request) || request_is_read(request)) {
        computation->task.inputs = 0;
        if (computation->written != STORE_FIRST)
            lowering->goals.stored[STORE_FIRST].node = NO_NODE;
    }
    return true;
}

/* Null unless the node is an input whose values no option changes. */
static const struct loaded *bare_use(const struct lowering *lowering, const struct syntax *node)
{
    const struct query *query = lowering->query;
    return is_input(query, node) && !takes_dtype(query, node) && !is_converted(query, node)
               ? &lowering->loaded[node->use]
               : NULL;
}

static const struct input *bare_input(const struct query *query, const struct syntax *node)
{
    return is_input(query, node) ? query->domain.use[node->use].input : NULL;
}

static bool suits_task(const struct lowering *lowering, const struct syntax *node)
{
    const struct loaded *loaded = bare_use(lowering, node);
    return loaded && loaded->array != NO_ARRAY &&
           !bare_input(lowering->query, node)->packing_varies &&
           !lowering->query->request->reduction.finite_only;
}

/* Gives the task an input's array as it is, if that can be. */
static bool take_directly(struct lowering *lowering, int input, const struct syntax *node)
{
    if (!suits_task(lowering, node))
        return false;
    const struct loaded *loaded = bare_use(lowering, node);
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
        if (!is_input(query, node) || !bare_input(query, node)->stated.nan_missing)
            continue;
        const struct value element = lowering->loaded[node->use].element,
                           is_nan = graph_binary(graph, OP_NOT_EQUAL, element, element);
        any = any.node == NO_NODE ? is_nan : graph_binary(graph, OP_OR, any, is_nan);
    }
    if (any.node != NO_NODE && query->value[0]->kind != SYNTAX_NAME)
        any = graph_binary(graph, OP_AND, any, graph_unary(graph, OP_IS_MISSING, value));
    if (any.node != NO_NODE)
        lowering->goals.nans = apply_where(lowering, any);
    lowering->query->notes_nans = any.node != NO_NODE;
}

/* A bare input is reduced as it is stored, and unpacked in the final rounding. */
static void lower_single(struct lowering *lowering, const struct syntax *node,
                         struct reduction_terms *terms)
{
    const struct loaded *loaded = bare_use(lowering, node);
    const struct input *input = bare_input(lowering->query, node);
    struct task *task = &lowering->query->computation->task;
    struct value value = loaded ? loaded->element : value_of(lowering, node);
    task->inputs = 1;
    terms->has_halves = loaded && input->packing_varies && terms->figures & SUMMED_FIGURES;
    if (terms->has_halves)
        value = store_lower_half(lowering, 1, loaded, value);
    else if (loaded && input->packing_varies)
        value = upper_half(lowering->graph, loaded);
    if (lowering->query->request->reduction.finite_only && dtype_is_float(value.type))
        value = graph_flag(lowering->graph, value, is_not_finite(lowering->graph, value),
                           FLAG(MISSING));
    if (terms->has_positions && terms->figures & FIGURE(NAN_COUNT))
        note_nans(lowering, value);
    lowering->goals.tallied = value = apply_where(lowering, value);
    if (!lowering->query->where && take_directly(lowering, 0, node))
        return;
    store_input(lowering, 0, value);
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
           compile_count_excluded(lowering->graph, &query->arrays,
                                  apply_where(lowering, graph_truth(lowering->graph, true)),
                                  &query->excluded);
}

/* Weighted figures are exact for packed data too. Values of one packing are taken as they are
 * stored, and unpacked in the final rounding. Other packed values, and packed weights, are taken in
 * halves. */
static void take_packed_exactly(struct lowering *lowering, struct reduction_terms *terms,
                                struct value *x, struct value *y)
{
    const struct query *query = lowering->query;
    const struct loaded *values = bare_use(lowering, query->value[0]),
                        *weights = query->weights ? bare_use(lowering, query->weights) : NULL;
    const bool values_vary = values && bare_input(query, query->value[0])->packing_varies,
               weights_are_packed = weights && (weights->encoding.packed ||
                                                bare_input(query, query->weights)->packing_varies);
    if (values && values->encoding.packed) {
        *x = values->element;
        terms->packing = values->encoding;
    }
    terms->has_halves = values_vary || weights_are_packed;
    if (terms->has_halves)
        *x = store_lower_half(lowering, LOWER_VALUES, values_vary ? values : NULL, *x);
    if (weights_are_packed)
        *y = store_lower_half(lowering, LOWER_WEIGHTS, weights, *y);
}

/* A dot product, or values and their weights. */
static void lower_pair(struct lowering *lowering, struct reduction_terms *terms)
{
    const struct query *query = lowering->query;
    const struct syntax *second = query->weights ? query->weights : query->value[1];
    struct task *task = &query->computation->task;
    struct graph *graph = lowering->graph;
    struct value x = value_of(lowering, query->value[0]), y = value_of(lowering, second);
    task->inputs = 2;
    if (query->weights)
        take_packed_exactly(lowering, terms, &x, &y);
    if (query->weights && query->request->operation.figures & (FIGURE(VAR) | FIGURE(STD)) &&
        !y.is_truth)
        y = graph_flag(graph, y, graph_binary(graph, OP_LESS, y, graph_integer(graph, y.type, 0)),
                       FLAG(NEGATIVE_WEIGHT));
    const bool masks_weights = mask_goes_with_weights(lowering, x, y);
    if (masks_weights)
        y = flag_outside(lowering, y, FLAG(MISSING));
    else
        x = apply_where(lowering, x);
    lowering->goals.tallied = graph_join(graph, x, y);
    if ((query->where && !masks_weights) || !take_directly(lowering, 0, query->value[0]))
        store_input(lowering, 0, x);
    if (task->inputs > LOWER_WEIGHTS || !take_directly(lowering, 1, second))
        store_input(lowering, 1, y);
    task->input[0].packed &= !terms->packing.packed;
}

/* The weights come with the links. */
static void lower_linked(struct lowering *lowering, struct reduction_terms *terms)
{
    const struct query *query = lowering->query;
    struct task *task = &query->computation->task;
    struct value x = value_of(lowering, query->value[0]);
    task->inputs = 2;
    task->has_links = true;
    task->input[1] = (struct encoding){.type = DTYPE_FLOAT64};
    take_packed_exactly(lowering, terms, &x, NULL);
    lowering->goals.tallied = x = apply_where(lowering, x);
    if (query->where || !take_directly(lowering, 0, query->value[0]))
        store_input(lowering, 0, x);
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
    const struct loaded *loaded = bare_use(lowering, query->value[0]);
    const struct value weights = value_of(lowering, query->weights),
                       values = loaded && bare_input(query, query->value[0])->packing_varies
                                    ? upper_half(lowering->graph, loaded)
                                    : value_of(lowering, query->value[0]);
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
    struct value labels = value_of(lowering, lowering->query->labels);
    if (dtype_is_float(labels.type))
        labels = graph_flag(graph, labels, graph_binary(graph, OP_NOT_EQUAL, labels, labels),
                            FLAG(MISSING));
    return labels_are_masked(lowering->query) ? flag_outside(lowering, labels, FLAG(MISSING))
                                              : labels;
}

/* The labels are written as a calculation's elements are. Floats stay floats, to be checked. */
static void lower_label_search(struct lowering *lowering)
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
        store_input(lowering, input,
                    graph_cast(lowering->graph, value, DTYPE_FLOAT64, FLAG(INEXACT)));
    else if (!node || !take_directly(lowering, input, node))
        store_input(lowering, input, value);
}

static bool lower_moments(struct lowering *lowering, struct reduction_terms *terms,
                          struct error *error)
{
    struct query *query = lowering->query;
    const struct value first = apply_where(lowering, value_of(lowering, query->value[0]));
    struct value second = query->value[1] ? value_of(lowering, query->value[1]) : first;
    uint64_t limit;
    if (!query->value[1]) {
        if (!abscissa_load(query, &second, terms, error))
            return false;
        if (second.node == NO_NODE &&
            !load_indices(lowering, __builtin_ctz(query->reduced), &second, &limit, error))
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
    if (!load_indices(lowering, __builtin_ctz(query->reduced), &indices, &terms->index_limit,
                      error))
        return false;
    query->computation->task.inputs = 2;
    store_input(lowering, 1, indices);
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
    struct value side[2] = {value_of(lowering, query->value[0]),
                            value_of(lowering, query->value[1])};
    const int moved = align_dates(lowering, side);
    for (int i = 0; i < 2; i++) {
        const struct loaded *loaded = bare_use(lowering, query->value[i]);
        side[i] = apply_where(lowering, side[i]);
        if (query->where || i == moved || !loaded || loaded->encoding.packed ||
            !take_directly(lowering, i, query->value[i]))
            store_input(lowering, i, side[i]);
    }
    lowering->goals.tallied = graph_join(lowering->graph, side[0], side[1]);
    task->inputs = 2;
    task->atol = query->request->reduction.atol;
    task->rtol = query->request->reduction.rtol;
}

/* A figure that may be absent from a cell needs a marker in the file. */
static void mark_absent_cells(struct query *query, int index)
{
    struct reduction *reduction = &query->reduction;
    const struct input *input = bare_input(query, query->value[0]);
    struct encoding *result = &reduction->result[index];
    const enum figure figure = reduction->figure[index];
    if (!reduction_may_be_absent(reduction, index))
        return;
    if ((figure == FIGURE_MIN || figure == FIGURE_MAX) && input &&
        !query->request->conversion.typed && !is_converted(query, query->value[0]) &&
        result->type == input->stated.type && !input->stated.packed && !input->packing_varies &&
        input->stated.markers > 0 && !has_only_nan(query))
        /* No value that counts equals the input's own marker. */
        result->marker[result->markers++] = input->stated.marker[0];
    else
        choose_marker(query, result);
}

static bool lower_reduction(struct lowering *lowering, struct error *error)
{
    struct query *query = lowering->query;
    struct reduction_terms terms = terms_of(query, value_of(lowering, query->value[0]));
    terms.is_converted = query->request->conversion.output_typed;
    terms.converted_type = query->request->conversion.output_type;
    take_map(query, &terms);
    if (query->labels)
        store_keys(lowering, STORE_KEYS,
                   graph_cast(lowering->graph, labels_of(lowering), DTYPE_INT64, 0));
    if (terms.map == MAP_LINKS) {
        lower_linked(lowering, &terms);
    } else if (terms.map == MAP_BINS) {
        lower_weighted_bins(lowering, &terms);
    } else if (terms.figures & PAIR_FIGURES) {
        if (!lower_moments(lowering, &terms, error))
            return false;
    } else if (terms.figures == FIGURE(COMPARISON)) {
        lower_comparison(lowering);
    } else if (terms.weighted || query->value[1]) {
        lower_pair(lowering, &terms);
    } else {
        lower_single(lowering, query->value[0], &terms);
    }
    if (terms.figures & INDEX_FIGURES && query->along_axes &&
        !lower_indices(lowering, &terms, error))
        return false;
    query->reduction = reduction_for(&terms, &query->computation->task);
    if (writes_npy(query) && query->reduction.figures == 1 &&
        !dtype_is_float(query->reduction.result->type) &&
        reduction_may_be_absent(&query->reduction, 0)) {
        if (!check_npy_type(query, query->reduction.result->type, error))
            return false;
        terms.is_converted = true;
        terms.converted_type = DTYPE_FLOAT64;
        query->reduction = reduction_for(&terms, &query->computation->task);
    }
    for (int i = 0; i < query->reduction.figures; i++) {
        if (query->request->output.path &&
            output_kind_of(query->request->output.path) != OUTPUT_CSV)
            mark_absent_cells(query, i);
        query->format.variable[i].encoding = query->reduction.result[i];
        query->format.variable[i].computed = query->reduction.result[i].type;
    }
    return true;
}

static void lower_generation(struct query *query)
{
    struct computation *computation = query->computation;
    const struct encoding plain = {.type = query->pattern.type};
    const struct reduction_terms terms = terms_of(query, (struct value){.type = plain.type});
    computation->array[computation->arrays++] = (struct array){
        .type = plain.type, .view = view_of_shape(&computation->region), .columns = 1};
    computation->task = (struct task){1, {plain}, .keeps = 0};
    query->format.variable[0].encoding = plain;
    query->format.variable[0].computed = plain.type;
    query->reduction = reduction_for(&terms, &computation->task);
}

static bool load_measures(struct lowering *lowering, struct error *error)
{
    struct query *query = lowering->query;
    bool ok = true;
    for (int i = 0; ok && i < query->domain.uses; i++)
        ok = query->domain.use[i].measure == MEASURE_NONE ||
             measure_load(&query->arrays, lowering->graph, &query->domain.use[i],
                          &lowering->loaded[i].value, error);
    return ok;
}

/* Among many variables or stages, a marker may be meant for only some. */
static bool check_markers(const struct query *query, struct error *error)
{
    const struct attribute_numbers *markers = &query->request->reading.markers.numbers;
    const unsigned met = scope_markers_met(&query->scope);
    for (int i = 0;
         i < markers->count && !query->request->stage.is_one_of_many && !query->request->stage.call;
         i++)
        if (!(met >> i & 1))
            return FAIL_USAGE(error,
                              "--missing %.*Lg: no element of the values can equal that, as it is "
                              "stored or unpacked",
                              markers->value[i] == truncl(markers->value[i]) ? 20 : 15,
                              markers->value[i]) ||
                   query_blame_inputs(query, error);
    return true;
}

bool lower_query(struct query *query, const struct query_resources *resources, struct error *error)
{
    struct lowering *lowering = allocate(1, sizeof *lowering);
    const int kind = query->request->operation.kind;
    *lowering = (struct lowering){query, &query->graph,
                                  .typed = allocate(query->tree.nodes + 1, sizeof(struct typed)),
                                  .goals = goals_none()};
    query->computation->written = NO_STORE;
    bool ok = arrays_open(
                  &query->arrays, &query->domain, resources->memory,
                  budget_share(MIN(resources->memory, resources->device_memory), SHARE_HELD_ARRAYS),
                  &query->graph, lowering->loaded, error) &&
              load_measures(lowering, error) && check_markers(query, error) &&
              type_nodes(lowering, error) &&
              (kind != OPERATION_CALCULATE || lower_calculation(lowering, error));
    if (ok && query->request->stage.finds_labels)
        lower_label_search(lowering);
    else if (ok && kind == OPERATION_REDUCE)
        ok = lower_reduction(lowering, error);
    if (ok && kind == OPERATION_GENERATE)
        lower_generation(query);
    query->computation->task.keeps = query->reduction.keeps;
    if (ok && kind != OPERATION_GENERATE)
        ok = compile(&query->graph, &query->arrays, &lowering->goals, query->computation, error);
    free(lowering->typed);
    free(lowering);
    return ok;
}
