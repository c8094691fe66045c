#include "src/engine/define.h"

#include "src/core/dtype.h"
#include "src/storage/dimensions.h"

#include <inttypes.h>
#include <sys/param.h>

#define DEFAULT_CHUNK_BYTES MIB
#define MAX_OUTPUT_CHUNK_BYTES GIB

static bool define_pattern(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    enum dtype type = request->typed ? request->type : DTYPE_FLOAT64;
    job->region = request->shape;
    job->pattern = (struct pattern){request->pattern, type, request->seed, box_count(&job->region)};
    job->task.input[0].type = type;
    return job->pattern.elements <= MAX_ARRAY_BYTES / dtype_size(type) ||
           FAIL_USAGE(error, "--shape %s of %s is past the limit of %s for an array",
                      box_describe(&job->region).text, dtype_name(type),
                      text_size(MAX_ARRAY_BYTES).text);
}

static bool open_inputs(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    const struct input *a = &job->input[0], *b = &job->input[1];
    for (int i = 0; i < request->operation.inputs; i++) {
        struct input *input = &job->input[i];
        if (!input_open(input, request->operand[i], &request->reading, job->session->memory, error))
            return false;
        job->task.input[i] = input->encoding;
    }
    job->region = a->region;
    return request->operation.inputs == 1 || box_equal(&a->region, &b->region) ||
           FAIL(error, "the shapes differ: %s:%s is %s, but %s:%s is %s", a->name.file,
                a->name.dataset, box_describe(&a->dataset.layout.shape).text, b->name.file,
                b->name.dataset, box_describe(&b->dataset.layout.shape).text);
}

/* Along the outermost axis that divides to within 2%, or else the longest. */
static bool take_part(struct job *job, struct error *error)
{
    const uint64_t part = job->request->part, parts = job->request->parts;
    uint64_t *longest = NULL;
    for (int d = 0; d < job->region.ndim; d++) {
        uint64_t *size = &job->region.size[d];
        bool divides = *size >= parts && *size % parts * 50 <= *size;
        if (divides || !longest || *size > *longest)
            longest = size;
        if (divides)
            break;
    }
    if (!longest || *longest < parts)
        return FAIL(error, "--weak cannot cut the shape %s into %" PRIu64 " parts",
                    box_describe(&job->region).text, parts);
    *longest = *longest / parts * part;
    job->pattern.elements = box_count(&job->region);
    for (int i = 0; i < job->request->operation.inputs; i++)
        job->input[i].region = job->region;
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

static bool define_map(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    struct task *task = &job->task;
    struct encoding *result = &job->output.format.encoding;
    result->type = request->typed ? request->type
                                  : dtype_of_result(task->map, dtype_of_values(&task->input[0]),
                                                    dtype_of_values(&task->input[1]));
    task->keep_mapped = request->output != NULL;
    task->counts_changes = request->typed;
    if (task->keep_mapped &&
        (encoding_has_missing(&task->input[0]) || encoding_has_missing(&task->input[1])))
        choose_marker(task, result);
    task->mapped = *result;
    if (result->nan_missing)
        task->mapped =
            (struct encoding){result->type, 1, .marker = {dtype_spare_nan(result->type)}};
    return task->map != MAP_DIV || dtype_is_float(result->type) ||
           FAIL_USAGE(error, "a quotient cannot be %s; use --dtype float32 or float64",
                      dtype_name(result->type));
}

static void define_cells(struct job *job)
{
    const struct encoding *input = &job->task.input[0];
    struct encoding *result = &job->output.format.encoding;
    bool extreme = job->task.reduce != REDUCE_SUM, mean = job->request->operation.mean;
    if (extreme)
        result->type = dtype_of_values(input);
    else if (mean || !encoding_is_integer(input))
        result->type = DTYPE_FLOAT64;
    else
        result->type = dtype_is_signed(input->type) ? DTYPE_INT64 : DTYPE_UINT64;

    if (!(extreme || mean) || (!encoding_has_missing(input) && box_count(&job->region) > 0))
        return;
    if (!job->request->output && dtype_is_float(result->type))
        result->marker[result->markers++] = dtype_spare_nan(result->type);
    else if (extreme && result->type == input->type && !input->packed && input->markers > 0)
        /* No value that counts equals the input's own marker. */
        result->marker[result->markers++] = input->marker[0];
    else
        choose_marker(&job->task, result);
}

/* An empty result prints as many empty lists as its axes before the empty one make. */
static uint64_t items_printed(const struct box *cells)
{
    uint64_t items = 1;
    for (int d = 0; d < cells->ndim && cells->size[d] > 0; d++)
        items = saturated_product(items, cells->size[d]);
    return items;
}

static bool define_axes(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    job->along_axes = true;
    job->reduced = UINT32_MAX;
    if (request->axes && !dimensions_select(job->input[0].dataset.id, job->region.ndim,
                                            request->axes, &job->reduced, error))
        return FAIL_IN_INPUT(error, &job->input[0]);
    define_cells(job);
    struct box cells = box_project(&job->region, &job->region, job->reduced);
    if (box_count(&cells) > MAX_ARRAY_BYTES / sizeof(double))
        return FAIL(error, "a result of shape %s is past the limit of %s for an array",
                    box_describe(&cells).text, text_size(MAX_ARRAY_BYTES).text);
    return request->output || items_printed(&cells) <= MAX_PRINTED_CELLS ||
           FAIL_USAGE(error, "a result of shape %s is too large to print; write it with -o FILE",
                      box_describe(&cells).text);
}

/* The first input's chunks where there are any, and otherwise whole rows. */
static struct box default_chunk(const struct job *job)
{
    const struct output_format *format = &job->output.format;
    const struct box *inherited = &job->input[0].dataset.layout.chunk;
    uint64_t room = DEFAULT_CHUNK_BYTES / dtype_size(format->encoding.type);
    if (inherited->ndim > 0 && !job->along_axes && box_count(inherited) <= 16 * room)
        return *inherited;
    struct box chunk = format->shape;
    for (int d = chunk.ndim - 1; d >= 0; d--) {
        chunk.size[d] = divide_up(chunk.size[d], divide_up(chunk.size[d], room));
        room /= chunk.size[d];
    }
    return chunk;
}

static bool define_layout(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    struct output_format *format = &job->output.format;
    format->shape = box_project(&job->region, &job->region, job->reduced);
    format->gzip_level = request->gzip_level;
    if (request->chunked && request->chunk.ndim != format->shape.ndim)
        return FAIL_USAGE(error, "--chunks %s does not have the axes of the output, which is %s",
                          box_describe(&request->chunk).text, box_describe(&format->shape).text);
    /* HDF5 has no chunks for a scalar or an array of fixed size zero. */
    format->chunked = (request->chunked || format->gzip_level != NOT_COMPRESSED) &&
                      format->shape.ndim > 0 && box_count(&format->shape) > 0;
    if (!format->chunked)
        return true;
    struct box wanted = request->chunked ? request->chunk : default_chunk(job);
    format->chunk = box_intersect(&wanted, &format->shape);
    return box_count(&format->chunk) * dtype_size(format->encoding.type) <=
               MAX_OUTPUT_CHUNK_BYTES ||
           FAIL_USAGE(error, "--chunks %s is past the limit of %s for a chunk",
                      box_describe(&wanted).text, text_size(MAX_OUTPUT_CHUNK_BYTES).text);
}

bool job_define(struct job *job, struct error *error)
{
    const struct request *request = job->request;
    const struct operation *operation = &request->operation;
    job->task = (struct task){
        .inputs = MAX(operation->inputs, 1), .map = operation->map, .reduce = operation->reduce};
    if (!(operation->inputs == 0 ? define_pattern(job, error) : open_inputs(job, error)) ||
        (request->parts > 0 && !take_part(job, error)))
        return false;
    /* A negative scale turns the smallest element into the largest value. */
    if (job->task.input[0].scale < 0 &&
        (job->task.reduce == REDUCE_MIN || job->task.reduce == REDUCE_MAX))
        job->task.reduce = job->task.reduce == REDUCE_MIN ? REDUCE_MAX : REDUCE_MIN;
    if (request->output)
        job->output.name = operand_output(request->output);
    bool ok = true;
    if (operation->inputs == 0)
        job->output.format.encoding = job->task.input[0];
    else if (operation->map != MAP_NONE)
        ok = define_map(job, error);
    else if (request->axes || request->output)
        ok = define_axes(job, error);
    return ok && define_layout(job, error);
}
