#include "src/query/lowering/lowering.h"

#include "src/core/budget.h"
#include "src/core/dtype.h"
#include "src/query/lowering/calculation.h"
#include "src/query/lowering/result.h"
#include "src/query/lowering/task_inputs.h"
#include "src/query/lowering/values.h"
#include "src/query/measures.h"
#include "src/write/output.h"

#include <stdlib.h>
#include <sys/param.h>

static bool lower_reduction(struct lowering *lowering, struct error *error)
{
    struct query *query = lowering->query;
    struct reduction_terms terms =
        lowering_terms_of(query, lowering_value_of(lowering, query->value[0]));
    terms.is_converted = query->request->conversion.output_typed;
    terms.converted_type = query->request->conversion.output_type;
    lowering_take_map(query, &terms);
    if (!lower_task_inputs(lowering, &terms, error))
        return false;
    query->reduction = reduction_for(&terms, &query->computation->task);
    if (lowering_writes_npy(query) && query->reduction.figures == 1 &&
        !dtype_is_float(query->reduction.result->type) &&
        reduction_may_be_absent(&query->reduction, 0)) {
        if (!lowering_check_npy_type(query, query->reduction.result->type, error))
            return false;
        terms.is_converted = true;
        terms.converted_type = DTYPE_FLOAT64;
        query->reduction = reduction_for(&terms, &query->computation->task);
    }
    for (int i = 0; i < query->reduction.figures; i++) {
        if (query->request->output.path &&
            output_kind_of(query->request->output.path) != OUTPUT_CSV)
            lowering_mark_absent_cells(query, i);
        query->format.variable[i].encoding = query->reduction.result[i];
        query->format.variable[i].computed = query->reduction.result[i].type;
    }
    return true;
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
              lowering_type_nodes(lowering, error) &&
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
