#include "src/query/lowering/result.h"

#include "src/core/dtype.h"
#include "src/query/labels.h"
#include "src/query/lowering/values.h"
#include "src/write/output.h"

#include <sys/param.h>

bool lowering_writes_npy(const struct query *query)
{
    return output_kind_of(query->request->output.path) == OUTPUT_NPY;
}

bool lowering_writes_halves(const struct query *query)
{
    return query->request->conversion.output_typed &&
           query->request->conversion.output_type == DTYPE_FLOAT16;
}

/* True if the output can mark a missing element with nothing else. */
static bool has_only_nan(const struct query *query)
{
    return lowering_writes_npy(query) || lowering_writes_halves(query);
}

bool lowering_check_npy_type(const struct query *query, enum dtype type, struct error *error)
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

void lowering_choose_marker(const struct query *query, struct encoding *result)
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

struct reduction_terms lowering_terms_of(const struct query *query, struct value value)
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

void lowering_take_map(const struct query *query, struct reduction_terms *terms)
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

void lowering_mark_absent_cells(struct query *query, int index)
{
    struct reduction *reduction = &query->reduction;
    const struct input *input = lowering_bare_input(query, query->value[0]);
    struct encoding *result = &reduction->result[index];
    const enum figure figure = reduction->figure[index];
    if (!reduction_may_be_absent(reduction, index))
        return;
    if ((figure == FIGURE_MIN || figure == FIGURE_MAX) && input &&
        !query->request->conversion.typed && !lowering_is_converted(query, query->value[0]) &&
        result->type == input->stated.type && !input->stated.packed && !input->packing_varies &&
        input->stated.markers > 0 && !has_only_nan(query))
        /* No value that counts equals the input's own marker. */
        result->marker[result->markers++] = input->stated.marker[0];
    else
        lowering_choose_marker(query, result);
}
