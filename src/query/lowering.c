#include "src/query/lowering.h"

#include "src/core/dtype.h"
#include "src/query/compile.h"
#include "src/query/typing.h"

#include <stdlib.h>
#include <sys/param.h>

/* Small arrays may be held in this share of either budget. */
enum { HELD_SHARE = 4 };

struct lowering {
    struct query *query;
    struct graph *graph;
    struct reading reading[MAX_USES];
    struct typed *typed; /* for each node of the syntax */
    struct goals goals;
};

static struct typed *typed_of(const struct lowering *lowering, const struct syntax *node)
{
    return &lowering->typed[node - lowering->query->tree.node];
}

/* --dtype converts every input, and for an integer type a number that stands as an operand. */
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
            !typing_call(lowering->graph, node, argument, typed, error))
            return false;
        if (node->kind == SYNTAX_CALL)
            continue;
        *typed = node->kind == SYNTAX_NUMBER
                     ? (struct typed){.is_number = true, .number = node->number}
                     : (struct typed){.value = lowering->reading[node->use].value};
        const bool of_value = node <= query->value[0];
        if (request->typed && of_value &&
            (!typed->is_number || (!node->text && !dtype_is_float(request->type))))
            *typed = (struct typed){
                .value = typing_convert(lowering->graph, *typed, request->type,
                                        FLAG(CHANGED) << (node - query->tree.node) % 2)};
    }
    return true;
}

static struct value value_of(const struct lowering *lowering, const struct syntax *node)
{
    return typing_value(lowering->graph, *typed_of(lowering, node));
}

/* Gives the value a flag where --where does not hold. */
static struct value flag_outside(const struct lowering *lowering, struct value value,
                                 enum flag flag)
{
    struct graph *graph = lowering->graph;
    const struct value inside = graph_as_truth(graph, value_of(lowering, lowering->query->where));
    return graph_flag(graph, value, graph_not(graph, inside), flag);
}

static struct value apply_where(const struct lowering *lowering, struct value value)
{
    return lowering->query->where ? flag_outside(lowering, value, FLAG_EXCLUDED) : value;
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
    result->nan_missing = dtype_is_float(result->type) && nan_is_missing && !nan_is_value;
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
    struct reduction_terms terms = {.figures = figures,
                                    .ddof = request->ddof,
                                    .min_count = request->min_count,
                                    .has_positions =
                                        figures & (FIGURE(NAN_COUNT) | FIGURE(COMPARISON))
                                            ? !request->axes && !request->by
                                            : figures & INDEX_FIGURES && !query->along_axes,
                                    .quantiles = request->quantiles,
                                    .bins = figures == FIGURE(HISTOGRAM) ? request->bins : 0,
                                    .edges = request->edges,
                                    .type = value.type,
                                    .is_truth = value.is_truth,
                                    .weighted = query->weights != NULL,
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

/* Where nothing can be missing, the elements that are written are those that are summed. */
static bool lower_calculation(struct lowering *lowering, struct error *error)
{
    struct query *query = lowering->query;
    const struct request *request = query->request;
    struct computation *computation = query->computation;
    struct encoding *written = &query->format.variable[0].encoding;
    struct value value = value_of(lowering, query->value[0]);
    if (request->typed && texts_equal(request->operation.symbol, "/") &&
        !dtype_is_float(request->type))
        return FAIL_USAGE(error, "a quotient cannot be %s; use --dtype float32 or float64",
                          dtype_name(request->type));
    if (request->output_typed && dtype_is_float(value.type) &&
        !dtype_is_float(request->output_type))
        value = graph_unary(lowering->graph, OP_ROUND, value);
    if (request->output_typed)
        value = graph_cast(lowering->graph, value, request->output_type, 0);
    lowering->goals.tallied = value = apply_where(lowering, value);
    computation->task.inputs = 1;
    store_input(lowering, 0, value);
    *written = (struct encoding){.type = value.type};
    computation->written = request->output ? STORE_FIRST : NO_STORE;
    if (request->output && graph_flags(lowering->graph, value) & LEFT_OUT) {
        choose_marker(query, written);
        computation->written = STORE_WRITTEN;
        lowering->goals.stored[STORE_WRITTEN] = value;
        lowering->goals.encoding[STORE_WRITTEN] = *written;
    }
    const struct reduction_terms terms = terms_of(query, value);
    query->reduction = reduction_for(&terms, &computation->task);
    return true;
}

static const struct reading *bare_reading(const struct lowering *lowering,
                                          const struct syntax *node)
{
    return node->kind == SYNTAX_NAME ? &lowering->reading[node->use] : NULL;
}

static const struct input *bare_input(const struct query *query, const struct syntax *node)
{
    return node->kind == SYNTAX_NAME ? query->frame.use[node->use].input : NULL;
}

static bool suits_task(const struct lowering *lowering, const struct syntax *node)
{
    const struct reading *reading = bare_reading(lowering, node);
    return reading && reading->array != NO_ARRAY &&
           !bare_input(lowering->query, node)->packing_varies &&
           !lowering->query->request->finite_only;
}

/* Gives the task an input's array as it is, if that can be. */
static bool take_directly(struct lowering *lowering, int input, const struct syntax *node)
{
    if (!suits_task(lowering, node))
        return false;
    const struct reading *reading = bare_reading(lowering, node);
    lowering->goals.direct[input] = reading->array;
    lowering->query->computation->task.input[input] = reading->encoding;
    return true;
}

/* The exact value of a packed element is then no double, but it is two. */
static struct value lower_varying_packing(struct lowering *lowering, const struct reading *reading,
                                          struct reduction_terms *terms)
{
    struct graph *graph = lowering->graph;
    const struct value element = graph_cast(graph, reading->element, DTYPE_FLOAT64, FLAG(INEXACT));
    struct value value = graph_ternary(graph, OP_FMA, element, reading->scale, reading->offset);
    terms->has_halves = terms->figures & SUMMED_FIGURES;
    if (terms->has_halves) {
        const struct value rest =
            graph_ternary(graph, OP_FMA_REST, element, reading->scale, reading->offset);
        struct task *task = &lowering->query->computation->task;
        lowering->goals.stored[STORE_SECOND] = rest;
        task->input[task->inputs++] = lowering->goals.encoding[STORE_SECOND] =
            (struct encoding){.type = rest.type};
        value = graph_join(graph, value, rest);
    }
    return value;
}

/* x - x is 0 only if x is finite. */
static struct value leave_out_not_finite(struct graph *graph, struct value value)
{
    const struct value zero = graph_binary(graph, OP_SUB, value, value);
    return graph_flag(graph, value, graph_as_truth(graph, zero), FLAG_MISSING);
}

/* Has the program look for the NaNs that, as markers of an input, make `value` missing. */
static void note_nans(struct lowering *lowering, struct value value)
{
    const struct query *query = lowering->query;
    struct graph *graph = lowering->graph;
    struct value any = {.node = NO_NODE};
    for (const struct syntax *node = query->tree.node; node <= query->value[0]; node++) {
        if (node->kind != SYNTAX_NAME || !bare_input(query, node)->stated.nan_missing)
            continue;
        const struct value element = bare_reading(lowering, node)->element,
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
static void lower_single(struct lowering *lowering, struct reduction_terms *terms)
{
    const struct syntax *node = lowering->query->value[0];
    const struct reading *reading = bare_reading(lowering, node);
    const struct input *input = bare_input(lowering->query, node);
    struct task *task = &lowering->query->computation->task;
    struct value value = reading ? reading->element : value_of(lowering, node);
    task->inputs = 1;
    if (reading && input->packing_varies)
        value = lower_varying_packing(lowering, reading, terms);
    if (lowering->query->request->finite_only && dtype_is_float(value.type))
        value = leave_out_not_finite(lowering->graph, value);
    if (terms->has_positions && terms->figures & FIGURE(NAN_COUNT))
        note_nans(lowering, value);
    lowering->goals.tallied = value = apply_where(lowering, value);
    if (!lowering->query->where && take_directly(lowering, 0, node))
        return;
    store_input(lowering, 0, value);
    if (reading) {
        task->input->packed = reading->encoding.packed;
        task->input->scale = reading->encoding.scale;
        task->input->offset = reading->encoding.offset;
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
           compile_count_excluded(lowering->graph, &query->arrays,
                                  apply_where(lowering, graph_truth(lowering->graph, true)),
                                  &query->excluded);
}

/* A dot product, or values and their weights. */
static void lower_pair(struct lowering *lowering)
{
    const struct query *query = lowering->query;
    const struct syntax *second = query->weights ? query->weights : query->value[1];
    struct graph *graph = lowering->graph;
    struct value x = value_of(lowering, query->value[0]), y = value_of(lowering, second);
    if (query->weights && query->request->operation.figures > FIGURE(MEAN) && !y.is_truth)
        y = graph_flag(graph, y, graph_binary(graph, OP_LESS, y, graph_integer(graph, y.type, 0)),
                       FLAG_NEGATIVE_WEIGHT);
    const bool masks_weights = mask_goes_with_weights(lowering, x, y);
    if (masks_weights)
        y = flag_outside(lowering, y, FLAG_MISSING);
    else
        x = apply_where(lowering, x);
    query->computation->task.inputs = 2;
    lowering->goals.tallied = graph_join(graph, x, y);
    if ((query->where && !masks_weights) || !take_directly(lowering, 0, query->value[0]))
        store_input(lowering, 0, x);
    if (!take_directly(lowering, 1, second))
        store_input(lowering, 1, y);
}

/* The second input is each element's index along the one axis that is reduced. */
static void lower_indices(struct lowering *lowering)
{
    struct query *query = lowering->query;
    const int axis = __builtin_ctz(query->reduced);
    const struct use *use = query->frame.along[axis];
    query->computation->task.inputs = 2;
    store_input(
        lowering, 1,
        use ? arrays_load_indices(&query->arrays, lowering->graph, use, use_axis_along(use, axis))
            : graph_integer(lowering->graph, DTYPE_INT64, 0));
}

/* Brings the side whose unit is the longer to the other's units, so that the factor is whole.
 * Returns that side, or a negative number if there is no need or no way. */
static int align_dates(struct lowering *lowering, struct value side[2])
{
    struct query *query = lowering->query;
    const struct input *input[2] = {bare_input(query, query->value[0]),
                                    bare_input(query, query->value[1])};
    struct graph *graph = lowering->graph;
    struct conversion by;
    char *calendar[2];
    int moved = -1;
    for (int i = 0; i < 2; i++)
        if (!input[i] || !input[i]->units || !units_are_dates(input[i]->units))
            return -1;
    for (int i = 0; i < 2; i++)
        calendar[i] = attribute_text(input[i]->dataset.id, "calendar");
    for (int i = 1; i >= 0 && moved < 0; i--)
        if (units_convert(input[i]->units, calendar[i], input[!i]->units, calendar[!i], &by) &&
            by.factor >= 1)
            moved = i;
    free(calendar[0]);
    free(calendar[1]);
    query->converts_dates = moved >= 0;
    if (moved < 0 || (by.factor == 1 && by.shift == 0))
        return -1;
    side[moved] = graph_ternary(graph, OP_FMA, graph_cast(graph, side[moved], DTYPE_FLOAT64, 0),
                                graph_real(graph, DTYPE_FLOAT64, (double)by.factor),
                                graph_real(graph, DTYPE_FLOAT64, (double)by.shift));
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
        const struct reading *reading = bare_reading(lowering, query->value[i]);
        side[i] = apply_where(lowering, side[i]);
        if (query->where || i == moved || !reading || reading->encoding.packed ||
            !take_directly(lowering, i, query->value[i]))
            store_input(lowering, i, side[i]);
    }
    lowering->goals.tallied = graph_join(lowering->graph, side[0], side[1]);
    task->inputs = 2;
    task->atol = query->request->atol;
    task->rtol = query->request->rtol;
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
        result->type == input->stated.type && !input->stated.packed && !input->packing_varies &&
        input->stated.markers > 0)
        /* No value that counts equals the input's own marker. */
        result->marker[result->markers++] = input->stated.marker[0];
    else
        choose_marker(query, result);
}

static void lower_reduction(struct lowering *lowering)
{
    struct query *query = lowering->query;
    struct reduction_terms terms = terms_of(query, value_of(lowering, query->value[0]));
    terms.is_converted = query->request->output_typed;
    terms.converted_type = query->request->output_type;
    if (terms.figures == FIGURE(COMPARISON))
        lower_comparison(lowering);
    else if (query->weights || query->value[1])
        lower_pair(lowering);
    else
        lower_single(lowering, &terms);
    if (terms.figures & INDEX_FIGURES && query->along_axes)
        lower_indices(lowering);
    query->reduction = reduction_for(&terms, &query->computation->task);
    for (int i = 0; i < query->reduction.figures; i++) {
        if (query->request->output)
            mark_absent_cells(query, i);
        query->format.variable[i].encoding = query->reduction.result[i];
    }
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
    query->reduction = reduction_for(&terms, &computation->task);
}

bool lower_query(struct query *query, struct query_budgets budgets, struct error *error)
{
    struct lowering *lowering = allocate(1, sizeof *lowering);
    const int kind = query->request->operation.kind;
    *lowering = (struct lowering){query, &query->graph,
                                  .typed = allocate(query->tree.nodes + 1, sizeof(struct typed)),
                                  .goals = goals_none()};
    query->computation->written = NO_STORE;
    bool ok = arrays_open(&query->arrays, &query->frame, budgets.memory,
                          MIN(budgets.memory, budgets.device_memory) / HELD_SHARE, &query->graph,
                          lowering->reading, error) &&
              type_nodes(lowering, error) &&
              (kind != OPERATION_CALCULATE || lower_calculation(lowering, error));
    if (ok && kind == OPERATION_REDUCE)
        lower_reduction(lowering);
    if (ok && kind == OPERATION_GENERATE)
        lower_generation(query);
    query->computation->task.keeps = query->reduction.keeps;
    if (ok && kind != OPERATION_GENERATE)
        ok = compile(&query->graph, &query->arrays, &lowering->goals, query->computation, error);
    free(lowering->typed);
    free(lowering);
    return ok;
}
