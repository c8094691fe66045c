#include "src/query/query.h"

#include "src/core/dtype.h"
#include "src/core/parse.h"
#include "src/query/alignment.h"
#include "src/query/comparison.h"
#include "src/query/conversion.h"
#include "src/query/description.h"
#include "src/query/lowering.h"
#include "src/query/matching.h"
#include "src/query/result_axes.h"
#include "src/query/selection.h"
#include "src/query/typing.h"
#include "src/storage/dimensions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define DEFAULT_CHUNK_BYTES MIB
#define MAX_OUTPUT_CHUNK_BYTES GIB

static bool define_pattern(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    enum dtype type = request->typed ? request->type : DTYPE_FLOAT64;
    query->frame.shape = request->shape;
    query->pattern =
        (struct pattern){request->pattern, type, request->seed, box_count(&request->shape)};
    return query->pattern.elements <= MAX_ARRAY_BYTES / dtype_size(type) ||
           FAIL_USAGE(error, "--shape %s of %s is past the limit of %s for an array",
                      box_describe(&request->shape).text, dtype_name(type),
                      text_size(MAX_ARRAY_BYTES).text);
}

/* A node without a text stands for an operand. */
static struct syntax *add_operand(struct query *query)
{
    return syntax_add(&query->tree, (struct syntax){.kind = SYNTAX_NAME}, "the operand");
}

/* Collective. --where and --weights take an operand or an expression. `*operand` is set for the
 * first.
 */
static bool parse_option(struct query *query, const char *option, const char *text,
                         struct syntax **root, const char **operand, struct error *error)
{
    bool is_operand = false;
    if (text && !scope_takes_as_operand(&query->scope, text, &is_operand, error))
        return FAIL_WITHIN(error, "%s", option);
    if (is_operand) {
        *operand = text;
        *root = add_operand(query);
    }
    return !text || is_operand || syntax_parse(&query->tree, text, root, error) ||
           FAIL_WITHIN(error, "%s", option);
}

static bool check_calls(const struct syntax_tree *tree, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < tree->nodes; i++)
        ok = tree->node[i].kind != SYNTAX_CALL || typing_check_call(&tree->node[i], error);
    return ok;
}

/* Their nodes come first in the tree, then those of the mask, and last those of the weights. */
static bool parse_values(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    struct syntax **value = query->value;
    const int first =
        request->operand_leads && request->operation.values == 2 && request->expressions == 1;
    for (int i = 0; i < request->operation.values; i++) {
        if (i < first || i >= first + request->expressions)
            value[i] = add_operand(query);
        else if (!syntax_parse(&query->tree, request->expression[i - first], &value[i], error))
            return false;
    }
    if (request->operation.symbol) {
        value[0] = syntax_add(
            &query->tree,
            (struct syntax){SYNTAX_CALL, .arguments = 2, .argument = {value[0], value[1]}},
            request->operation.symbol);
        value[1] = NULL;
    }
    return check_calls(&query->tree, error);
}

/* A coordinate within an expression, as in t * cos(lat), is not what --missing is about. */
static void note_value(struct query *query, const struct syntax *node, struct input *input)
{
    input->is_value |= query_is_of_values(query, node) && (node == query->value[0] || !node->text ||
                                                           !dimensions_is_scale(input->dataset.id));
}

static bool add_uses(struct query *query, const int *input_of, struct error *error)
{
    for (int i = 0; i < query->tree.nodes; i++) {
        struct syntax *node = &query->tree.node[i];
        if (node->kind != SYNTAX_NAME)
            continue;
        struct input *input = &query->scope.input[input_of[i]];
        note_value(query, node, input);
        if (!input->options->raw && dimensions_is_bare(input->dataset.id))
            return FAIL(error,
                        "%s:%s is a netCDF dimension without a variable, so it has no values",
                        input->name.file, input->name.dataset);
        if (!frame_add_use(&query->frame, input, node, error))
            return false;
        query->frame.use[node->use].is_value |= query_is_of_values(query, node);
    }
    return true;
}

/* Collective. */
static bool open_inputs(struct query *query, const struct team *team, uint64_t budget,
                        struct error *error)
{
    const struct request *request = query->request;
    const char *option_operands[2] = {NULL, NULL};
    if (!parse_values(query, error) || !scope_open(&query->scope, request, team, budget, error) ||
        !parse_option(query, "--where", request->where, &query->where, &option_operands[0],
                      error) ||
        !parse_option(query, "--weights", request->weights, &query->weights, &option_operands[1],
                      error) ||
        !check_calls(&query->tree, error))
        return false;
    int *input_of = allocate(query->tree.nodes, sizeof *input_of);
    bool ok = true;
    for (int i = 0, place = 0; ok && i < query->tree.nodes; i++) {
        struct syntax *node = &query->tree.node[i];
        if (node->kind != SYNTAX_NAME)
            continue;
        ok = node->text ? scope_resolve(&query->scope, node, &input_of[i], error)
             : node == query->where || node == query->weights
                 ? scope_take_text(&query->scope, option_operands[node == query->weights], node,
                                   &input_of[i], error)
                 : scope_take_operand(&query->scope, place++, node, &input_of[i], error);
    }
    ok = ok && scope_join(&query->scope, error) &&
         team_agree(team, add_uses(query, input_of, error), error);
    free(input_of);
    return ok;
}

/* Puts the lead's name in front of the error's text, and is false. */
static bool about_lead(const struct query *query, struct error *error)
{
    return query->frame.lead && FAIL_IN_INPUT(error, query->frame.lead->input);
}

/* A name that no axis has would pair nothing, and is a mistake. Other variables may have it. */
static bool check_by_position(const struct query *query, struct error *error)
{
    const char *list = query->request->reading.by_position;
    char *copy = list && !query->request->is_one_of_many ? text_format("%s", list) : NULL,
         *rest = copy;
    bool ok = true;
    int axis;
    for (const char *word; ok && (word = strsep(&rest, ", "));)
        ok = !*word ||
             (parse_axis_number(word, 0, &axis)
                  ? FAIL_USAGE(error, "--by-position takes names, and %s is an index", word)
                  : frame_find_axis(&query->frame, "--by-position", word, &axis, error));
    free(copy);
    return ok || about_lead(query, error);
}

/* What makes operands unfit to be paired is a difference to a comparison, and a failure to the
 * rest. */
static bool as_unfit(const struct query *query, struct error *error)
{
    error->status =
        query->request->operation.figures == FIGURE(COMPARISON) ? STATUS_DIFFERENT : STATUS_FAILED;
    return false;
}

static bool define_frame(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    struct frame *frame = &query->frame;
    const bool calculates = request->operation.kind == OPERATION_CALCULATE,
               compares = request->operation.figures == FIGURE(COMPARISON);
    if ((request->by && !groups_begin(&query->groups, request->by, frame, calculates, error)) ||
        !conversion_find(query, error))
        return false;
    if (!matching_apply(frame, error))
        return as_unfit(query, error);
    if (!check_by_position(query, error) || (compares && !(comparison_check_axes(query, error) &&
                                                           comparison_check_units(query, error))))
        return false;
    if (compares)
        comparison_pair_coordinates(query);
    alignment_begin(frame);
    if (!frame_slice(frame, &request->slice, error) ||
        !selection_apply(frame, request->selection, error))
        return about_lead(query, error);
    if (!alignment_finish(frame, error))
        return as_unfit(query, error);
    if ((request->by && !groups_form(&query->groups, frame, error)) ||
        (compares && !comparison_check_shapes(query, error)) || !frame_settle(frame, error))
        return false;
    if (!request->by || calculates)
        return true;
    query->grouped = query->groups.use->view.axis[query->groups.use->input->times.axis];
    return query->grouped != NO_AXIS ||
           FAIL_USAGE(error, "--by needs the time axis, which a single index takes away");
}

/* Along the outermost axis that divides to within 2%, or else the longest. */
static bool take_part(struct query *query, struct error *error)
{
    const uint64_t part = query->request->part, parts = query->request->parts;
    uint64_t *longest = NULL;
    if (query->request->by)
        return FAIL_USAGE(error, "--weak does not go with --by");
    for (int d = 0; d < query->frame.shape.ndim; d++) {
        uint64_t *size = &query->frame.shape.size[d];
        bool divides = *size >= parts && *size % parts * 50 <= *size;
        if (divides || !longest || *size > *longest)
            longest = size;
        if (divides)
            break;
    }
    if (!longest || *longest < parts)
        return FAIL(error, "--weak cannot cut the shape %s into %" PRIu64 " parts",
                    box_describe(&query->frame.shape).text, parts);
    *longest = *longest / parts * part;
    query->pattern.elements = box_count(&query->frame.shape);
    for (struct use *use = query->frame.use; use < query->frame.use + query->frame.uses; use++) {
        const int own = view_own_axis(&use->view, (int)(longest - query->frame.shape.size));
        if (own != NO_AXIS)
            use->view.pick[own].count = *longest;
    }
    return true;
}

static void define_region(struct query *query)
{
    struct box *region = &query->computation->region;
    *region = query->frame.shape;
    for (int d = 0; d < region->ndim; d++) {
        const struct use *use = query->frame.along[d];
        const struct pick *pick = use ? &use->view.pick[use_axis_along(use, d)] : NULL;
        region->start[d] = pick && pick_is_strided(pick) ? pick->start / pick->step : 0;
    }
}

static bool find_reduced(struct query *query, const char *list, struct error *error)
{
    char *copy = text_format("%s", list), *rest = copy;
    bool ok = true;
    while (ok && rest) {
        const char *word = strsep(&rest, ",");
        int axis;
        word += strspn(word, " ");
        ok = frame_find_axis(&query->frame, "--axis", word, &axis, error) &&
             (!axis_in(query->reduced, axis) ||
              FAIL_USAGE(error, "--axis names axis %s twice", word));
        query->reduced |= ok ? (axis_mask)1 << axis : 0;
    }
    free(copy);
    return ok || about_lead(query, error);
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
        return request->quantiles.count > 1 || !request->output ? request->quantiles.count : 0;
    return request->operation.figures == FIGURE(HISTOGRAM) ? request->bins : 0;
}

static bool define_axes(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    const axis_mask grouped = query->grouped == NO_AXIS ? 0 : (axis_mask)1 << query->grouped;
    query->along_axes = true;
    if (request->axes && !find_reduced(query, request->axes, error))
        return false;
    query->reduced = request->axes || grouped ? query->reduced | grouped : UINT32_MAX;
    query->dropped = request->keep_dims ? 0 : query->reduced & ~grouped;
    query->layers = layers_of(request);
    const int ndim = query->frame.shape.ndim;
    const axis_mask every = (axis_mask)((UINT64_C(1) << ndim) - 1);
    if (request->operation.figures & INDEX_FIGURES &&
        __builtin_popcount(query->reduced & every) != 1)
        return FAIL_USAGE(error, "%s gives an index along one axis; name just one with --axis",
                          request->command);
    if (query->layers > 0 && __builtin_popcount(~query->dropped & every) == MAX_NDIM)
        return FAIL_USAGE(error, "an array has at most %d axes, and the quantiles take one",
                          MAX_NDIM);
    const struct box cells = result_shape(query);
    if (box_count(&cells) > MAX_ARRAY_BYTES / sizeof(double))
        return FAIL(error, "a result of shape %s is past the limit of %s for an array",
                    box_describe(&cells).text, text_size(MAX_ARRAY_BYTES).text);
    return request->output || request->edges || items_printed(&cells) <= MAX_PRINTED_CELLS ||
           FAIL_USAGE(error, "a result of shape %s is too large to print; write it with -o FILE",
                      box_describe(&cells).text);
}

/* The first input's chunks where there are any, and otherwise whole rows. */
static struct box default_chunk(const struct query *query)
{
    const struct output_format *format = &query->format;
    const struct use *lead = query->frame.lead;
    const struct box *inherited = lead ? &lead->input->dataset.layout.chunk : &(struct box){0};
    uint64_t room = DEFAULT_CHUNK_BYTES / output_item_bytes(format);
    if (inherited->ndim == format->shape.ndim && lead && view_is_plain(&lead->view) &&
        !query->along_axes && box_count(inherited) <= 16 * room)
        return *inherited;
    struct box chunk = format->shape;
    for (int d = chunk.ndim - 1; d >= 0; d--) {
        chunk.size[d] = divide_up(chunk.size[d], divide_up(chunk.size[d], room));
        room /= chunk.size[d];
    }
    return chunk;
}

/* The result's axis for the groups. */
static int axis_of_groups(const struct query *query)
{
    return (query->layers > 0) +
           __builtin_popcount(~query->dropped & (((axis_mask)1 << query->grouped) - 1));
}

static bool define_layout(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    struct output_format *format = &query->format;
    format->shape = result_shape(query);
    format->unlimited = request->output ? result_unlimited_axes(query) : 0;
    format->gzip_level = request->gzip_level;
    if (request->chunked && request->chunk.ndim != format->shape.ndim)
        return FAIL_USAGE(error, "--chunks %s does not have the axes of the output, which is %s",
                          box_describe(&request->chunk).text, box_describe(&format->shape).text);
    /* HDF5 has no chunks for a scalar or an array of fixed size zero. */
    format->chunked = (request->chunked || format->gzip_level != NOT_COMPRESSED) &&
                      format->shape.ndim > 0 && box_count(&format->shape) > 0;
    if (!format->chunked)
        return true;
    struct box wanted = request->chunked ? request->chunk : default_chunk(query);
    format->chunk = box_intersect(&wanted, &format->shape);
    /* Layers and groups take the least memory if they are stored one by one. */
    if (!request->chunked && query->layers > 0)
        format->chunk.size[0] = 1;
    if (!request->chunked && query->grouped != NO_AXIS)
        format->chunk.size[axis_of_groups(query)] = 1;
    return box_count(&format->chunk) * output_item_bytes(format) <= MAX_OUTPUT_CHUNK_BYTES ||
           FAIL_USAGE(error, "--chunks %s is past the limit of %s for a chunk",
                      box_describe(&wanted).text, text_size(MAX_OUTPUT_CHUNK_BYTES).text);
}

static void name_variables(struct query *query)
{
    struct output_format *format = &query->format;
    const char *variable = query->request->variable ? basename(query->request->variable) : NULL;
    format->variables = query->along_axes ? query->reduction.figures : 1;
    for (int i = 0; i < format->variables && (variable || format->variables > 1); i++)
        format->variable[i].name = text_format(
            "%s%s%s", variable ? variable : "", variable && format->variables > 1 ? "_" : "",
            format->variables > 1 ? reduction_name(&query->reduction, i) : "");
}

static bool define_job(struct query *query, struct query_budgets budgets, struct error *error)
{
    const struct request *request = query->request;
    const bool reduces = request->operation.kind == OPERATION_REDUCE;
    if (!(query_generates(query) ? define_pattern : define_frame)(query, error) ||
        (request->parts > 0 && !take_part(query, error)))
        return false;
    define_region(query);
    const bool has_axes =
        request->axes || request->by || request->output || request->keep_dims ||
        request->output_typed ||
        (request->operation.figures & INDEX_FIGURES && query->frame.shape.ndim == 1);
    if ((reduces && has_axes && !define_axes(query, error)) ||
        !lower_query(query, budgets, error) ||
        (!query->along_axes && reduction_needs_cells(&query->reduction) &&
         !define_axes(query, error)))
        return false;
    name_variables(query);
    description_write(query);
    return define_layout(query, error);
}

bool query_open(struct query *query, const struct request *request, const struct team *team,
                struct query_budgets budgets, struct error *error)
{
    query->request = request;
    query->grouped = NO_AXIS;
    query->computation = allocate(1, sizeof *query->computation);
    return (query_generates(query) || open_inputs(query, team, budgets.memory, error)) &&
           team_agree(team, define_job(query, budgets, error), error);
}

void query_close(struct query *query)
{
    description_free(query);
    for (int i = 0; i < query->format.variables; i++)
        free(query->format.variable[i].name);
    free(query->computation);
    free(query->units);
    arrays_close(&query->arrays);
    graph_free(&query->graph);
    groups_free(&query->groups);
    frame_close(&query->frame);
    syntax_free(&query->tree);
    scope_close(&query->scope);
}

bool query_is_of_values(const struct query *query, const struct syntax *node)
{
    return node <= (query->value[1] ? query->value[1] : query->value[0]);
}

bool query_has_cells(const struct query *query)
{
    return query->along_axes &&
           (box_count(&query->format.shape) != 1 || query->grouped != NO_AXIS ||
            reduction_needs_cells(&query->reduction));
}

uint64_t query_bytes(const struct query *query)
{
    uint64_t bytes = box_count(query_region(query)) * computation_read_bytes(query->computation);
    for (const struct array_source *source = query->arrays.source;
         source < query->arrays.source + query->arrays.count; source++)
        bytes += source->kind == SOURCE_ELEMENTS && array_is_resident(&source->array)
                     ? array_held_bytes(&source->array)
                     : 0;
    return bytes;
}

const struct array_source *query_source(const struct query *query, int array)
{
    return &query->arrays.source[query->computation->array[array].source];
}

const struct input *query_input_of(const struct query *query, int array)
{
    const struct array_source *source = query_generates(query) ? NULL : query_source(query, array);
    return source && source->kind == SOURCE_ELEMENTS && !source->array.held ? source->input : NULL;
}

struct box query_cells(const struct query *query)
{
    struct box cells = box_flatten(query_region(query), query->reduced);
    if (query->grouped != NO_AXIS)
        cells.size[query->grouped] = query->groups.count;
    return cells;
}

struct box query_result_box(const struct query *query, const struct box *box, uint64_t layer)
{
    const struct box part = box_project(box, query_region(query), query->dropped);
    if (query->layers == 0)
        return part;
    struct box layered = {part.ndim + 1, {layer}, {1}};
    memcpy(layered.start + 1, part.start, part.ndim * sizeof *part.start);
    memcpy(layered.size + 1, part.size, part.ndim * sizeof *part.size);
    return layered;
}

struct box query_output_chunk(const struct query *query)
{
    struct box chunk = {.ndim = query_region(query)->ndim};
    for (int d = 0, axis = query->layers > 0; d < chunk.ndim; d++)
        chunk.size[d] = axis_in(query->dropped, d) ? 1 : query->format.chunk.size[axis++];
    return box_flatten(&chunk, query->reduced);
}

uint64_t query_chunk_groups(const struct query *query)
{
    return query->format.chunked && query->grouped != NO_AXIS
               ? query->format.chunk.size[axis_of_groups(query)]
               : 1;
}

uint64_t query_chunk_layers(const struct query *query)
{
    return query->format.chunked && query->layers > 0 ? query->format.chunk.size[0] : 1;
}

bool query_blame_inputs(const struct query *query, struct error *error)
{
    const int count = query->scope.inputs;
    char names[sizeof error->text / 2] = "";
    for (int i = 0; i < count; i++) {
        const struct operand *name = &query->scope.input[i].name;
        text_append(names, sizeof names, "%s%s:%s",
                    i == 0          ? ""
                    : i + 1 < count ? ", "
                                    : " and ",
                    name->file, name->dataset);
    }
    if (count > 0)
        error_prefix(error, "%s", names);
    return false;
}
