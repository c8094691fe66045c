#include "src/query/storing.h"

#include "kernels/common/bit_rounding.h"
#include "src/core/dtype.h"
#include "src/query/description.h"
#include "src/query/result_axes.h"
#include "src/write/output.h"

#include <sys/param.h>

/* For the usual chunks of a result along axes. */
enum { LONG_CHUNK_STEPS = 16, MOST_TILE_ELEMENTS = 1 << 22 };

/* A tile has whole chunks of the output. So if the input's chunks are long in time and narrow in
 * space, a chunk of whole rows would make it far too large, and each be decoded many times. This
 * gives a few of the input's chunks side by side instead, with as many groups as fill `room`. False
 * if the input has no such chunks. */
static bool chunk_like_input(const struct query *query, uint64_t room, struct box *chunk)
{
    const struct use *primary = query->domain.primary;
    const struct box *unit = primary ? &primary->input->needs.unit : NULL,
                     cells = query_cells(query);
    struct box own = box_flatten(&cells, UINT32_MAX);
    if (!unit || !query->along_axes || query->computation->map.kind != MAP_NONE ||
        !primary->input->needs.decodes || unit->ndim == 0)
        return false;
    for (int d = 0; d < own.ndim; d++) {
        const int axis = view_own_axis(&primary->view, d);
        own.size[d] = axis == NO_AXIS || axis_in(query->reduced, d)
                          ? 1
                          : MIN(unit->size[axis], cells.size[d]);
    }
    uint64_t more = MIN(room / MAX(box_count(&own), 1), MOST_TILE_ELEMENTS / box_count(unit));
    if (box_count(&own) == 0 || box_count(&own) > 16 * room ||
        box_count(unit) / box_count(&own) < LONG_CHUNK_STEPS)
        return false;
    for (int d = own.ndim - 1; d >= 0 && more > 1; d--) {
        const uint64_t times =
            axis_in(query->reduced, d) ? 1 : MIN(more, divide_up(cells.size[d], own.size[d]));
        own.size[d] *= times;
        more /= times;
    }
    if (query->grouped != NO_AXIS)
        own.size[query->grouped] = MAX(room / box_count(&own), 1);
    *chunk = query_result_box(query, &own, 0);
    return true;
}

/* The first input's chunks where there are any, and otherwise whole rows. Layers and groups take
 * the least memory if they are stored one by one. */
static struct box usual_chunk(const struct query *query, const struct chunked_array *array)
{
    const struct output_format *format = &query->format;
    const struct use *primary = query->domain.primary;
    const struct box *inherited =
        primary ? &primary->input->variable->layout.chunk : &(struct box){0};
    uint64_t room = USUAL_CHUNK_BYTES / output_item_bytes(format);
    if (inherited->ndim == format->shape.ndim && primary && view_is_plain(&primary->view) &&
        !query->along_axes && box_count(inherited) <= 16 * room)
        return *inherited;
    struct box chunk = format->shape;
    if (chunk_like_input(query, room, &chunk))
        return chunk;
    chunk = chunking_of_rows(array, USUAL_CHUNK_BYTES);
    if (query->layers > 0)
        chunk.size[0] = 1;
    if (query->grouped != NO_AXIS)
        chunk.size[query_axis_of_groups(query)] = 1;
    return chunk;
}

static struct chunked_array result_array(const struct query *query)
{
    struct chunked_array array = {query->format.shape, output_item_bytes(&query->format),
                                  .name = {NULL}};
    int position = 0;
    if (query->layers > 0)
        array.name[position++] = query->request->reduction.edges ? "bin" : "quantile";
    for (int d = 0; d < query->domain.shape.ndim; d++) {
        const struct use *use = query->domain.along[d];

        if (axis_in(query->dropped, d))
            continue;
        array.name[position] = query_axis_name(query, d);
        array.role[position++] = use ? use->role[use_axis_along(use, d)] : ROLE_NONE;
    }
    return array;
}

/* HDF5 has no chunks for a scalar or an array of fixed size zero. Other variables of the job may
 * have a dimension that this one lacks. */
static bool define_chunks(struct query *query, struct error *error)
{
    const struct request_output *request = &query->request->output;
    struct output_format *format = &query->format;
    const struct chunked_array array = result_array(query);
    if (request->chunks.kind == CHUNKS_BY_SHAPE && request->chunks.sides.ndim != format->shape.ndim)
        return FAIL_USAGE(error, "--chunks %s does not have the axes of the output, which is %s",
                          box_describe(&request->chunks.sides).text,
                          box_describe(&format->shape).text);
    format->chunked = (request->chunks.kind != CHUNKS_AS_USUAL ||
                       compression_needs_chunks(&request->compression)) &&
                      format->shape.ndim > 0 && box_count(&format->shape) > 0;
    if (!format->chunked)
        return true;
    for (struct result_variable *variable = format->variable;
         variable < format->variable + format->variables; variable++)
        compression_filters(&request->compression, NULL, 0, dtype_size(variable->encoding.type),
                            &variable->filters);
    format->chunk = usual_chunk(query, &array);
    const axis_mask used = chunking_apply(&request->chunks, &array, &format->chunk);
    return (query->request->stage.is_one_of_many ||
            chunking_check_names(&request->chunks, used, error)) &&
           chunking_check_size(&format->chunk, array.item_bytes, error);
}

/* Counts beside other figures, and whole numbers beside other variables, are not rounded. */
static bool define_rounding(struct query *query, struct error *error)
{
    const int bits = query->request->output.kept_bits;
    struct output_format *format = &query->format;
    bool rounds = false;
    for (struct result_variable *variable = format->variable;
         variable < format->variable + format->variables; variable++) {
        const enum dtype type = variable->encoding.type;
        variable->valid = valid_range_of_all();
        variable->kept_bits = dtype_is_float(type) && bits <= mantissa_bits(type) ? bits : 0;
        rounds |= variable->kept_bits > 0;
    }
    return bits == 0 || rounds || query->request->stage.is_one_of_many ||
           FAIL_USAGE(error,
                      "--keep-bits %d: the result is %s, which has no mantissa of so many bits",
                      bits, dtype_name(format->variable[format->variables - 1].encoding.type));
}

static void name_variables(struct query *query)
{
    struct output_format *format = &query->format;
    const char *variable = query->request->stage.name;
    format->variables = query->along_axes ? query->reduction.figures : 1;
    for (int i = 0; i < format->variables && (variable || format->variables > 1); i++)
        format->variable[i].name = text_format(
            "%s%s%s", variable ? variable : "", variable && format->variables > 1 ? "_" : "",
            format->variables > 1 ? reduction_name(&query->reduction, i) : "");
}

static const char *name_of_use(const struct use *use)
{
    const struct input *input = use->input;
    if (use->result && use->measure == MEASURE_NONE)
        return use->result->kept_name;
    return !input_is_netcdf(input) || input->variable->is_dimension || input->field ||
                   input->members.by_pattern || use->measure != MEASURE_NONE
               ? NULL
               : basename(input->path);
}

const char *storing_name_of_values(const struct query *query)
{
    const char *name = NULL;
    for (const struct use *use = query->domain.use; use < query->domain.use + query->domain.uses;
         use++) {
        if (!use->is_value)
            continue;
        if (!name_of_use(use) || (name && strcmp(name, name_of_use(use)) != 0))
            return NULL;
        name = name_of_use(use);
    }
    return name;
}

const char *storing_kept_name(const struct query *query)
{
    return query->format.variable->name || query->format.existing || query->request->stage.call
               ? NULL
               : storing_name_of_values(query);
}

bool storing_define(struct query *query, struct error *error)
{
    const struct request *request = query->request;
    struct output_format *format = &query->format;
    if (request->stage.format) {
        *format = *request->stage.format;
        return true;
    }
    name_variables(query);
    description_write(query);
    format->unlimited = request->output.path && !request->stage.call &&
                                request->output.place == PLACE_FILE &&
                                output_kind_of(request->output.path) == OUTPUT_HDF5
                            ? result_unlimited_axes(query)
                            : 0;
    for (int i = 0; i < format->variables; i++)
        result_choose_fill(format, &format->variable[i]);
    return ((format->variables == 1 && !request->stage.is_one_of_many) ||
            output_kind_of(request->output.path) != OUTPUT_NPY ||
            FAIL_USAGE(
                error,
                "a .npy file holds one array, and this job has several; write .nc, .h5 or .csv")) &&
           define_rounding(query, error) && define_chunks(query, error);
}
