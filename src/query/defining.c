#include "src/query/defining.h"

#include "src/core/dtype.h"
#include "src/query/alignment.h"
#include "src/query/coarsening.h"
#include "src/query/comparison.h"
#include "src/query/conversion.h"
#include "src/query/description.h"
#include "src/query/inner.h"
#include "src/query/labels.h"
#include "src/query/lowering/lowering.h"
#include "src/query/matching.h"
#include "src/query/regridding.h"
#include "src/query/resolving.h"
#include "src/query/selection.h"
#include "src/query/storing.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

static bool define_pattern(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    enum dtype type = request->conversion.typed ? request->conversion.type : DTYPE_FLOAT64;
    query->domain.shape = request->generation.shape;
    query->pattern = (struct pattern){request->generation.pattern, type, request->generation.seed,
                                      box_count(&request->generation.shape)};
    return query->pattern.elements <= MAX_ARRAY_BYTES / dtype_size(type) ||
           FAIL_USAGE(error, "--shape %s of %s is past the limit of %s for an array",
                      box_describe(&request->generation.shape).text, dtype_name(type),
                      text_size(MAX_ARRAY_BYTES).text);
}

/* Puts the primary's name in front of the error's text, and is false. */
static bool about_primary(const struct query *query, struct error *error)
{
    return query->domain.primary && FAIL_IN_INPUT(error, query->domain.primary->input);
}

/* A shift that moves nothing is a mistake. Other variables or stages may have the times. */
static bool check_shift(const struct query *query, struct error *error)
{
    const struct request *request = query->request;
    bool moves =
        !request->reading.shift_text || request->stage.is_one_of_many || request->stage.call;
    for (int i = 0; !moves && i < query->scope.inputs; i++) {
        bool has_times;
        if (!input_times(&query->scope.input[i], &has_times, error))
            return false;
        moves = scope_is_shifted(&query->scope, i);
    }
    return moves || FAIL_USAGE(error, "--shift %s: no input has times of that name",
                               request->reading.shift_text);
}

/* A name that no axis has would pair nothing, and is a mistake. Other variables may have it. */
static bool check_by_position(const struct query *query, struct error *error)
{
    const char *list = query->request->reading.by_position;
    char *copy = list && !query->request->stage.is_one_of_many && !query->request->stage.tree
                     ? text_copy(list)
                     : NULL,
         *rest = copy;
    bool ok = true;
    int axis;
    for (const char *word; ok && (word = strsep(&rest, ", "));)
        ok = !*word ||
             (parse_axis_number(word, 0, &axis)
                  ? FAIL_USAGE(error, "--by-position takes names, and %s is an index", word)
                  : domain_find_axis(&query->domain, "--by-position", word, &axis, error));
    free(copy);
    return ok || about_primary(query, error);
}

/* What makes operands unfit to be paired is a difference to a comparison, and a failure to the
 * rest. */
static bool as_unfit(const struct query *query, struct error *error)
{
    error->status =
        query->request->operation.figures == FIGURE(COMPARISON) ? STATUS_DIFFERENT : STATUS_FAILED;
    return false;
}

static bool define_domain(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    struct domain *domain = &query->domain;
    const bool calculates = request->operation.kind == OPERATION_CALCULATE,
               compares = request->operation.figures == FIGURE(COMPARISON);
    inner_restore_axes(domain);
    if (!groups_mark_results(domain, error) ||
        (request->reduction.by &&
         !groups_begin(&query->groups, request->reduction.by, domain, calculates, error)) ||
        !conversion_find(query, error))
        return false;
    if (!matching_apply(domain, error))
        return as_unfit(query, error);
    if (!check_shift(query, error) || !check_by_position(query, error) ||
        (compares &&
         !(comparison_check_axes(query, error) && comparison_check_units(query, error))))
        return false;
    if (compares)
        comparison_pair_coordinates(query);
    if (request->stage.view)
        memcpy(domain->use->view.pick, request->stage.view->pick, sizeof domain->use->view.pick);
    alignment_begin(domain);
    if ((request->stage.call && !inner_prepare_selection(query, error)) ||
        !selection_apply(domain, &request->selection, error))
        return about_primary(query, error);
    if (!alignment_finish(domain, error))
        return as_unfit(query, error);
    if ((request->reduction.by && !groups_form(&query->groups, domain, error)) ||
        !groups_look_up(domain, error) || (compares && !comparison_check_shapes(query, error)) ||
        !domain_settle(domain, error))
        return false;
    if (request_window(request) && !inner_place_window(query, error))
        return about_primary(query, error);
    if (!request->reduction.by || calculates)
        return true;
    query->grouped = query->groups.use->view.axis[query->groups.use->input->times.axis];
    return query->grouped != NO_AXIS ||
           FAIL_USAGE(error, "--by needs the time axis, which a single index takes away");
}

/* Along the outermost axis that divides to within 2%, or else the longest. */
static bool take_part(struct query *query, struct error *error)
{
    const uint64_t part = query->request->study.part, parts = query->request->study.parts;
    uint64_t *longest = NULL;
    if (query->request->reduction.by)
        return FAIL_USAGE(error, "--weak does not go with --by");
    if (query->request->map.labels || request_regrids(query->request))
        return FAIL_USAGE(error, "--weak does not go with --labels or regrid");
    for (int d = 0; d < query->domain.shape.ndim; d++) {
        uint64_t *size = &query->domain.shape.size[d];
        bool divides = *size >= parts && *size % parts * 50 <= *size;
        if (divides || !longest || *size > *longest)
            longest = size;
        if (divides)
            break;
    }
    if (!longest || *longest < parts)
        return FAIL(error, "--weak cannot cut the shape %s into %" PRIu64 " parts",
                    box_describe(&query->domain.shape).text, parts);
    domain_shorten(&query->domain, (int)(longest - query->domain.shape.size),
                   *longest / parts * part);
    query->pattern.elements = box_count(&query->domain.shape);
    return true;
}

static void define_region(struct query *query)
{
    struct box *region = &query->computation->region;
    *region = query->domain.shape;
    for (int d = 0; d < region->ndim; d++) {
        const struct use *use = query->domain.along[d];
        const struct pick *pick = use ? &use->view.pick[use_axis_along(use, d)] : NULL;
        region->start[d] = pick && pick_is_strided(pick) ? pick->start / pick->step : 0;
    }
}

static bool find_reduced(struct query *query, const char *list, struct error *error)
{
    char *copy = text_copy(list), *rest = copy;
    bool ok = true;
    while (ok && rest) {
        const char *word = strsep(&rest, ",");
        int axis;
        word += strspn(word, " ");
        ok = domain_find_axis(&query->domain, "--axis", word, &axis, error) &&
             (!axis_in(query->reduced, axis) ||
              FAIL_USAGE(error, "--axis names axis %s twice", word));
        query->reduced |= ok ? (axis_mask)1 << axis : 0;
    }
    free(copy);
    return ok || about_primary(query, error);
}

/* An empty result prints as many empty lists as its axes before the empty one make. */
static uint64_t items_printed(const struct box *cells)
{
    uint64_t items = 1;
    for (int d = 0; d < cells->ndim && cells->size[d] > 0; d++)
        items = saturated_product(items, cells->size[d]);
    return items;
}

static struct box result_shape(const struct query *query)
{
    const struct box cells = query_cells(query);
    struct box shape = query_result_box(query, &cells, 0);
    if (query->layers > 0)
        shape.size[0] = query->layers;
    return shape;
}

/* Printed quantiles are always a list. */
static uint64_t layers_of(const struct request *request)
{
    if (request->operation.figures == FIGURE(QUANTILE))
        return request->reduction.quantiles.count > 1 || !request->output.path
                   ? request->reduction.quantiles.count
                   : 0;
    return request->operation.figures == FIGURE(HISTOGRAM) ? request->reduction.bins : 0;
}

/* A kernel is told of so many axes at most. */
static bool check_mapped_axes(const struct query *query, struct error *error)
{
    int long_axes = 0;
    for (int d = 0; d < query->domain.shape.ndim; d++)
        long_axes += query->domain.shape.size[d] > 1;
    return long_axes <= MAX_AXIS_GROUPS ||
           FAIL_USAGE(error, "this job takes at most %d axes that are longer than 1",
                      MAX_AXIS_GROUPS);
}

static bool weighs_bins(const struct request *request)
{
    return request->operation.figures == FIGURE(HISTOGRAM) && (request->reduction.weights);
}

static bool has_map(const struct request *request)
{
    return request->map.labels || request->map.blocks || request_regrids(request) ||
           weighs_bins(request);
}

static bool define_map(struct query *query, const struct query_resources *resources,
                       struct error *error)
{
    const struct request *request = query->request;
    const bool ok = check_mapped_axes(query, error) &&
                    (request->map.labels   ? labels_define(query, error)
                     : request->map.blocks ? coarsening_define(query, resources->memory, error) ||
                                                 about_primary(query, error)
                     : weighs_bins(request) ? bins_define(query, error)
                                            : regridding_define(query, resources, error));
    define_region(query);
    return ok;
}

static bool define_axes(struct query *query, const struct query_resources *resources,
                        struct error *error)
{
    const struct request *request = query->request;
    const axis_mask grouped = query->grouped == NO_AXIS ? 0 : (axis_mask)1 << query->grouped;
    query->along_axes = true;
    if (request->reduction.axes && !find_reduced(query, request->reduction.axes, error))
        return false;
    query->reduced = request->reduction.axes || grouped || has_map(request)
                         ? query->reduced | grouped
                         : UINT32_MAX;
    if (has_map(request) && !define_map(query, resources, error))
        return false;
    const axis_mask mapped = weighs_bins(request) ? 0 : query->computation->map.axes;
    query->dropped = request->reduction.keep_dims ? 0 : query->reduced & ~(grouped | mapped);
    query->layers = layers_of(request);
    const int ndim = query->domain.shape.ndim;
    const axis_mask every = first_axes(ndim);
    if (request->operation.figures & INDEX_FIGURES &&
        __builtin_popcount(query->reduced & every) != 1)
        return FAIL_USAGE(error, "%s gives an index along one axis; name just one with --axis",
                          request->command);
    if (request->operation.figures == TREND_FIGURES &&
        __builtin_popcount(query->reduced & every) != 1)
        return FAIL_USAGE(error, "a trend runs along one axis; name just one with --axis");
    if (query->layers > 0 && __builtin_popcount(~query->dropped & every) == MAX_NDIM)
        return FAIL_USAGE(error, "an array has at most %d axes, and the quantiles take one",
                          MAX_NDIM);
    const struct box cells = result_shape(query);
    if (box_count(&cells) > MAX_ARRAY_BYTES / sizeof(double))
        return FAIL(error, "a result of shape %s is past the limit of %s for an array",
                    box_describe(&cells).text, text_size(MAX_ARRAY_BYTES).text);
    return request->output.path || request->reduction.edges ||
           items_printed(&cells) <= MAX_PRINTED_CELLS ||
           FAIL_USAGE(error, "a result of shape %s is too large to print; write it with -o FILE",
                      box_describe(&cells).text);
}

/* A plain mean gives the small cells near the poles as much say as the large ones. */
static void hint_at_weights(struct query *query)
{
    struct domain *domain = &query->domain;
    if (query->request->operation.figures != FIGURE(MEAN) || query->weights ||
        request_regrids(query->request))
        return;
    for (int d = 0; d < domain->shape.ndim; d++)
        if (domain->along[d] &&
            domain->along[d]->role[use_axis_along(domain->along[d], d)] == ROLE_LATITUDE &&
            domain->shape.size[d] > 1 && (!query->along_axes || axis_in(query->reduced, d)))
            text_list_add(&domain->notes,
                          "this mean over latitudes counts all cells alike; %s goes by their size",
                          query->request->stage.call && query->request->stage.call->text
                              ? "weights=area"
                              : "--weights area");
}

static bool define_job(struct query *query, const struct query_resources *resources,
                       struct error *error)
{
    const struct request *request = query->request;
    const bool reduces = request->operation.kind == OPERATION_REDUCE;
    if (!(query_generates(query) ? define_pattern : define_domain)(query, error) ||
        (request->study.parts > 0 && !take_part(query, error)))
        return false;
    if (request->stage.finds_labels)
        labels_narrow_domain(query);
    define_region(query);
    if (request->stage.finds_labels) {
        query->format.shape = query->domain.shape;
        return lower_query(query, resources, error);
    }
    const bool has_axes =
        has_map(request) || request->reduction.axes || request->reduction.by ||
        request->output.path || request->reduction.keep_dims || request->conversion.output_typed ||
        (request->operation.figures & INDEX_FIGURES && query->domain.shape.ndim == 1);
    if ((reduces && has_axes && !define_axes(query, resources, error)) ||
        !lower_query(query, resources, error) ||
        (!query->along_axes && reduction_needs_cells(&query->reduction) &&
         !define_axes(query, resources, error)))
        return false;
    hint_at_weights(query);
    query->format.shape = result_shape(query);
    return storing_define(query, error);
}

/* Collective. Each rank has read a map's files for itself. */
static bool check_same_map(const struct query *query, const struct team *team, struct error *error)
{
    const struct buffer *table = &query->computation->map.table;
    if (!request_regrids(query->request) || team->ranks == 1)
        return true;
    const uint32_t sum = libdeflate_crc32(0, table->data, table->bytes);
    const int rank = team_first_different(team, &sum, sizeof sum);
    return rank == 0 ||
           FAIL(error, "the grid or the weights are not the same file on rank 0 and rank %d", rank);
}

static void begin(struct query *query, const struct request *request)
{
    query->request = request;
    query->grouped = NO_AXIS;
    query->computation = allocate(1, sizeof *query->computation);
}

bool query_open(struct query *query, const struct request *request,
                const struct query_resources *resources, struct error *error)
{
    begin(query, request);
    return (query_generates(query) || resolving_open_inputs(query, resources, error)) &&
           team_agree(resources->team, define_job(query, resources, error), error) &&
           check_same_map(query, resources->team, error);
}

bool query_open_domain(struct query *query, const struct request *request,
                       const struct query_resources *resources, struct error *error)
{
    begin(query, request);
    return resolving_open_inputs(query, resources, error) &&
           team_agree(resources->team, define_domain(query, error), error);
}

void query_close(struct query *query)
{
    description_free(query);
    for (int i = 0; i < query->format.variables; i++)
        free(query->format.variable[i].name);
    for (int d = 0; d < MAX_NDIM; d++)
        new_coordinate_free(&query->targets.coordinate[d]);
    target_grid_free(&query->targets.grid);
    if (query->computation)
        buffer_close(&query->computation->map.table);
    free(query->computation);
    free(query->units);
    arrays_close(&query->arrays);
    graph_free(&query->graph);
    groups_free(&query->groups);
    domain_close(&query->domain);
    syntax_free(&query->tree);
    scope_close(&query->scope);
}
