#include "src/query/query.h"

#include "src/core/dtype.h"
#include "src/storage/dimensions.h"

#include <inttypes.h>
#include <sys/param.h>

#define DEFAULT_CHUNK_BYTES MIB
#define MAX_OUTPUT_CHUNK_BYTES GIB

static bool define_pattern(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    enum dtype type = request->typed ? request->type : DTYPE_FLOAT64;
    query->region = request->shape;
    query->pattern =
        (struct pattern){request->pattern, type, request->seed, box_count(&query->region)};
    query->task.input[0].type = type;
    return query->pattern.elements <= MAX_ARRAY_BYTES / dtype_size(type) ||
           FAIL_USAGE(error, "--shape %s of %s is past the limit of %s for an array",
                      box_describe(&query->region).text, dtype_name(type),
                      text_size(MAX_ARRAY_BYTES).text);
}

static bool open_inputs(struct query *query, uint64_t budget, struct error *error)
{
    const struct request *request = query->request;
    const struct input *a = &query->input[0], *b = &query->input[1];
    for (int i = 0; i < request->operation.inputs; i++) {
        struct input *input = &query->input[i];
        if (!input_open(input, request->operand[i], &request->reading, budget, error))
            return false;
        query->task.input[i] = input->encoding;
    }
    query->region = a->region;
    return request->operation.inputs == 1 || box_equal(&a->region, &b->region) ||
           FAIL(error, "the shapes differ: %s:%s is %s, but %s:%s is %s", a->name.file,
                a->name.dataset, box_describe(&a->dataset.layout.shape).text, b->name.file,
                b->name.dataset, box_describe(&b->dataset.layout.shape).text);
}

/* Along the outermost axis that divides to within 2%, or else the longest. */
static bool take_part(struct query *query, struct error *error)
{
    const uint64_t part = query->request->part, parts = query->request->parts;
    uint64_t *longest = NULL;
    for (int d = 0; d < query->region.ndim; d++) {
        uint64_t *size = &query->region.size[d];
        bool divides = *size >= parts && *size % parts * 50 <= *size;
        if (divides || !longest || *size > *longest)
            longest = size;
        if (divides)
            break;
    }
    if (!longest || *longest < parts)
        return FAIL(error, "--weak cannot cut the shape %s into %" PRIu64 " parts",
                    box_describe(&query->region).text, parts);
    *longest = *longest / parts * part;
    query->pattern.elements = box_count(&query->region);
    for (int i = 0; i < query->request->operation.inputs; i++)
        query->input[i].region = query->region;
    return true;
}

/* NaN where it already means "missing" in the inputs. Otherwise a NaN is a value, and the marker
 * is netCDF's default fill. */
static void choose_marker(const struct task *task, struct encoding *result)
{
    bool nan_is_missing = false, nan_is_value = false;
    for (int i = 0; i < task->inputs; i++) {
        nan_is_missing |= task->input[i].nan_missing;
        nan_is_value |= dtype_is_float(task->input[i].type) && !task->input[i].nan_missing;
    }
    result->nan_missing = dtype_is_float(result->type) && nan_is_missing && !nan_is_value;
    if (!result->nan_missing)
        result->marker[result->markers++] = dtype_default_fill(result->type);
}

static bool define_map(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    struct task *task = &query->task;
    struct encoding *result = &task->mapped;
    result->type = request->typed ? request->type
                                  : dtype_of_result(task->map, dtype_of_values(&task->input[0]),
                                                    dtype_of_values(&task->input[1]));
    task->keep_mapped = request->output != NULL;
    task->counts_changes = request->typed;
    if (task->keep_mapped &&
        (encoding_has_missing(&task->input[0]) || encoding_has_missing(&task->input[1])))
        choose_marker(task, result);
    return task->map != MAP_DIV || dtype_is_float(result->type) ||
           FAIL_USAGE(error, "a quotient cannot be %s; use --dtype float32 or float64",
                      dtype_name(result->type));
}

static enum quantity quantity_of(enum figure figure)
{
    switch (figure) {
    case FIGURE_COUNT:
    case FIGURE_MISSING:
    case FIGURE_NAN_COUNT:
        return QUANTITY_COUNT;
    case FIGURE_MIN:
    case FIGURE_MAX:
    case FIGURE_MEAN:
        return QUANTITY_SAME;
    case FIGURE_VARIANCE:
    case FIGURE_VAR:
        return QUANTITY_SQUARE;
    case FIGURE_DOT:
        return QUANTITY_PRODUCT;
    default:
        return QUANTITY_AMOUNT;
    }
}

/* A figure that may be absent from a cell needs a marker in the file. */
static void mark_absent_cells(struct query *query, int index)
{
    struct reduction *reduction = &query->reduction;
    const struct encoding *input = &query->task.input[0];
    struct encoding *result = &reduction->result[index];
    const enum figure figure = reduction->figure[index];
    const uint64_t least = reduction_least_count(reduction, index);
    if (least == 0 || (!(reduction->planes >> PLANE_MISSING & 1) && reduction->steps >= least))
        return;
    if ((figure == FIGURE_MIN || figure == FIGURE_MAX) && result->type == input->type &&
        !input->packed && input->markers > 0)
        /* No value that counts equals the input's own marker. */
        result->marker[result->markers++] = input->marker[0];
    else
        choose_marker(&query->task, result);
}

static void define_variables(struct query *query)
{
    static const enum quantity of_map[] = {[MAP_NONE] = QUANTITY_SAME,
                                           [MAP_ADD] = QUANTITY_SUM,
                                           [MAP_SUB] = QUANTITY_DIFFERENCE,
                                           [MAP_MUL] = QUANTITY_PRODUCT,
                                           [MAP_DIV] = QUANTITY_QUOTIENT};
    const struct task *task = &query->task;
    const struct reduction *reduction = &query->reduction;
    struct output_format *format = &query->format;
    format->variables = query->along_axes ? reduction->figures : 1;
    format->variable[0] = (struct variable){
        NULL, task->map == MAP_NONE ? task->input[0] : task->mapped, of_map[task->map]};
    for (int i = 0; query->along_axes && i < reduction->figures; i++) {
        if (query->request->output)
            mark_absent_cells(query, i);
        format->variable[i] =
            (struct variable){reduction->figures > 1 ? figure_names[reduction->figure[i]] : NULL,
                              reduction->result[i], quantity_of(reduction->figure[i])};
    }
}

/* An empty result prints as many empty lists as its axes before the empty one make. */
static uint64_t items_printed(const struct box *cells)
{
    uint64_t items = 1;
    for (int d = 0; d < cells->ndim && cells->size[d] > 0; d++)
        items = saturated_product(items, cells->size[d]);
    return items;
}

static bool define_axes(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    query->along_axes = true;
    query->reduced = UINT32_MAX;
    if (request->axes && !dimensions_select(query->input[0].dataset.id, query->region.ndim,
                                            request->axes, &query->reduced, error))
        return FAIL_IN_INPUT(error, &query->input[0]);
    query->dropped = request->keep_dims ? 0 : query->reduced;
    struct box cells = query_result_box(query, &query->region);
    if (box_count(&cells) > MAX_ARRAY_BYTES / sizeof(double))
        return FAIL(error, "a result of shape %s is past the limit of %s for an array",
                    box_describe(&cells).text, text_size(MAX_ARRAY_BYTES).text);
    return request->output || items_printed(&cells) <= MAX_PRINTED_CELLS ||
           FAIL_USAGE(error, "a result of shape %s is too large to print; write it with -o FILE",
                      box_describe(&cells).text);
}

/* The first input's chunks where there are any, and otherwise whole rows. */
static struct box default_chunk(const struct query *query)
{
    const struct output_format *format = &query->format;
    const struct box *inherited = &query->input[0].dataset.layout.chunk;
    uint64_t room = DEFAULT_CHUNK_BYTES / output_item_bytes(format);
    if (inherited->ndim > 0 && !query->along_axes && box_count(inherited) <= 16 * room)
        return *inherited;
    struct box chunk = format->shape;
    for (int d = chunk.ndim - 1; d >= 0; d--) {
        chunk.size[d] = divide_up(chunk.size[d], divide_up(chunk.size[d], room));
        room /= chunk.size[d];
    }
    return chunk;
}

static bool define_layout(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    struct output_format *format = &query->format;
    format->shape = query_result_box(query, &query->region);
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
    return box_count(&format->chunk) * output_item_bytes(format) <= MAX_OUTPUT_CHUNK_BYTES ||
           FAIL_USAGE(error, "--chunks %s is past the limit of %s for a chunk",
                      box_describe(&wanted).text, text_size(MAX_OUTPUT_CHUNK_BYTES).text);
}

static void define_reduction(struct query *query)
{
    const struct request *request = query->request;
    const struct reduction_terms terms = {request->operation.figures, request->ddof,
                                          request->min_count};
    const struct box steps = box_flatten(&query->region, query->along_axes ? ~query->reduced : 0);
    query->reduction = reduction_for(&terms, &query->task, box_count(&steps));
    query->task.keeps = query->reduction.keeps;
}

bool query_open(struct query *query, const struct request *request, uint64_t budget,
                struct error *error)
{
    const struct operation *operation = &request->operation;
    query->request = request;
    query->task = (struct task){.inputs = MAX(operation->inputs, 1), .map = operation->map};
    bool ok = (operation->inputs == 0 ? define_pattern(query, error)
                                      : open_inputs(query, budget, error)) &&
              (request->parts == 0 || take_part(query, error));
    if (ok && operation->map != MAP_NONE)
        ok = define_map(query, error);
    else if (ok && operation->inputs > 0 &&
             (request->axes || request->output || request->keep_dims))
        ok = define_axes(query, error);
    if (!ok)
        return false;
    define_reduction(query);
    define_variables(query);
    return define_layout(query, error);
}

void query_close(struct query *query)
{
    for (int i = 0; i < 2; i++)
        input_close(&query->input[i]);
}

bool query_has_cells(const struct query *query)
{
    return query->along_axes && box_count(&query->format.shape) != 1;
}

uint64_t query_element_bytes(const struct query *query)
{
    uint64_t bytes = 0;
    for (int i = 0; i < query->task.inputs; i++)
        bytes += dtype_size(query->task.input[i].type);
    return bytes;
}

struct box query_result_box(const struct query *query, const struct box *box)
{
    struct box flat = box_flatten(box, query->reduced);
    return box_project(&flat, &query->region, query->dropped);
}

struct box query_output_chunk(const struct query *query)
{
    struct box chunk = {.ndim = query->region.ndim};
    for (int d = 0, axis = 0; d < chunk.ndim; d++)
        chunk.size[d] = axis_in(query->dropped, d) ? 1 : query->format.chunk.size[axis++];
    return chunk;
}

void query_name_inputs(const struct query *query, struct error *error)
{
    const struct operand *a = &query->input[0].name, *b = &query->input[1].name;
    if (query->task.inputs == 2)
        error_prefix(error, "%s:%s and %s:%s", a->file, a->dataset, b->file, b->dataset);
    else
        error_prefix(error, "%s:%s", a->file, a->dataset);
}
