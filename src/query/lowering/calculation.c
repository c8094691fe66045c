#include "src/query/lowering/calculation.h"

#include "src/core/dtype.h"
#include "src/query/lowering/result.h"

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

bool lower_calculation(struct lowering *lowering, struct error *error)
{
    struct query *query = lowering->query;
    const struct request *request = query->request;
    struct computation *computation = query->computation;
    struct encoding *written = &query->format.variable[0].encoding;
    struct value value = lowering_value_of(lowering, query->value[0]);
    if (request->conversion.typed && texts_equal(request->operation.symbol, "/") &&
        !dtype_is_float(request->conversion.type))
        return FAIL_USAGE(error, "a quotient cannot be %s; use --dtype float32 or float64",
                          dtype_name(request->conversion.type));
    /* --to-units computes in float64, and leaves a result its type. */
    if (lowering_is_converted(query, query->value[0]) && !request->conversion.output_typed &&
        typing_value(lowering->graph, *lowering_typed_of(lowering, query->value[0])).type ==
            DTYPE_FLOAT32)
        value = lowering_convert(lowering->graph, value, DTYPE_FLOAT32, 0);
    if (request->conversion.output_typed && dtype_is_float(value.type) &&
        !dtype_is_float(request->conversion.output_type))
        value = graph_unary(lowering->graph, OP_ROUND, value);
    /* A float16 is rounded on its way to the file, from a float that holds the value. */
    if (lowering_writes_halves(query) && !request->output.path)
        return FAIL_USAGE(error, "--out-dtype float16 is for an output; name one with -o");
    if (request->conversion.output_typed &&
        !(lowering_writes_halves(query) && dtype_is_float(value.type)))
        value = lowering_convert(
            lowering->graph, value,
            lowering_writes_halves(query) ? DTYPE_FLOAT32 : request->conversion.output_type, 0);
    value = request_window(request) ? as_window_takes_it(lowering, value)
                                    : lowering_apply_where(lowering, value);
    if (lowering_writes_npy(query) && !dtype_is_float(value.type) &&
        graph_flags(lowering->graph, value) & LEFT_OUT) {
        if (!lowering_check_npy_type(query, value.type, error))
            return false;
        value = graph_cast(lowering->graph, value, DTYPE_FLOAT64, 0);
    }
    lowering->goals.tallied = value;
    computation->task.inputs = 1;
    lowering_store_input(lowering, 0, value);
    *written = (struct encoding){.type = value.type};
    computation->written = request->output.path ? STORE_FIRST : NO_STORE;
    if (request_window(request) ||
        (request->output.path && graph_flags(lowering->graph, value) & LEFT_OUT)) {
        lowering_choose_marker(query, written);
        computation->written = STORE_WRITTEN;
        lowering->goals.stored[STORE_WRITTEN] = value;
        lowering->goals.encoding[STORE_WRITTEN] = *written;
    }
    query->format.variable->computed = written->type;
    written->type = lowering_writes_halves(query) ? DTYPE_FLOAT16 : written->type;
    const struct reduction_terms terms = lowering_terms_of(query, value);
    query->reduction = reduction_for(&terms, &computation->task);
    /* Windows and reads report no totals, so they keep none. */
    if (request_window(request) || request_is_read(request)) {
        computation->task.inputs = 0;
        if (computation->written != STORE_FIRST)
            lowering->goals.stored[STORE_FIRST].node = NO_NODE;
    }
    return true;
}

void lower_generation(struct query *query)
{
    struct computation *computation = query->computation;
    const struct encoding plain = {.type = query->pattern.type};
    const struct reduction_terms terms =
        lowering_terms_of(query, (struct value){.type = plain.type});
    computation->array[computation->arrays++] = (struct array){
        .type = plain.type, .view = view_of_shape(&computation->region), .columns = 1};
    computation->task = (struct task){1, {plain}, .keeps = 0};
    query->format.variable[0].encoding = plain;
    query->format.variable[0].computed = plain.type;
    query->reduction = reduction_for(&terms, &computation->task);
}
