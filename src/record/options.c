#include "src/record/options.h"

#include "src/core/dtype.h"

static bool slice_is_box(const struct slice *slice)
{
    bool is = true;
    for (int i = 0; i < slice->items; i++)
        is &= slice->item[i].kind != ITEM_INDEX && slice->item[i].step == 1;
    return is;
}

/* A slice that is a box is told by the inputs. */
static void put_texts(json *map, const struct request *request)
{
    const char *const texts[][2] = {
        {"expression", request->input.expression[0]},
        {"second_expression", request->input.expression[1]},
        {"where", request->selection.where},
        {"weights", request->reduction.weights},
        {"labels", request->map.labels},
        {"coarsen", request->map.blocks},
        {"to", request->map.grid},
        {"map", request->map.weight_file},
        {"method", request->map.grid && !request->map.weight_file
                       ? regrid_method_names[request->map.method]
                       : NULL},
        {"slice", slice_is_box(&request->selection.slice) ? NULL : request->selection.slice_text},
        {"sel", request->selection.by_value},
        {"shift", request->reading.shift_text},
        {"by", request->anomaly.is_wanted ? request->anomaly.by : request->reduction.by},
        {"base", request->anomaly.base},
        {"by_position", request->reading.by_position},
        {"to_units", request->conversion.to_units},
        {"join", request->reading.join},
        {"stack", request->reading.stack},
        {"overlap", overlap_names[request->reading.overlap]}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1])
            json_put(map, texts[i][0], json_text(texts[i][1]));
}

static void put_terms(json *map, const struct query *query)
{
    const struct request *request = query->request;
    const figure_set figures = request->operation.figures;
    if (figures == FIGURE(QUANTILE)) {
        json *list = json_put(map, "q", json_list());
        for (int i = 0; i < request->reduction.quantiles.count; i++)
            json_add(list, json_real(fraction_value(request->reduction.quantiles.q[i])));
        json_put(map, "method",
                 json_text(quantile_method_names[request->reduction.quantiles.method]));
    }
    if (request_regrids(request))
        json_put(map, "min_valid", json_real(fraction_value(request->map.min_valid)));
    if (figures == FIGURE(HISTOGRAM))
        json_put(map, "bins", json_count(request->reduction.bins));
    if (figures == FIGURE(COMPARISON)) {
        json_put(map, "atol", json_real(request->reduction.atol));
        json_put(map, "rtol", json_real(request->reduction.rtol));
    }
}

static void put_reading(json *map, const struct input_options *reading)
{
    const struct attribute_numbers *markers = &reading->markers.numbers;
    if (reading->valid_range == RANGE_STATED || reading->valid_range == RANGE_OFF)
        json_put(map, "valid_range", json_flag(reading->valid_range == RANGE_STATED));
    if (reading->valid_range == RANGE_GIVEN) {
        json *range = json_put(map, "valid_range", json_list());
        json_add(range, json_real((double)reading->range.lowest));
        json_add(range, json_real((double)reading->range.highest));
    }
    json *list = markers->count > 0 ? json_put(map, "missing", json_list()) : NULL;
    for (int i = 0; i < markers->count; i++)
        json_add(list, json_real((double)markers->value[i]));
    if (reading->raw)
        json_put(map, "raw", json_flag(true));
    if (reading->skip_nan)
        json_put(map, "skip_nan", json_flag(true));
    if (reading->skip_absent)
        json_put(map, "skip_absent", json_flag(true));
}

json *options_record(const struct query *query)
{
    const struct request *request = query->request;
    const struct output_format *format = &query->format;
    const struct compression *compression = &request->output.compression;
    json *map = json_map();
    if (query->along_axes && (request->reduction.axes || request->reduction.by ||
                              request->output.path || request->reduction.keep_dims)) {
        json *axes = json_put(map, "axis", json_list());
        for (int d = 0; d < query->domain.shape.ndim; d++)
            if (axis_in(query->reduced & ~query->domain.added, d))
                json_add(axes, json_count(d));
    }
    if (query_generates(query)) {
        json_put(map, "pattern", json_text(pattern_names[request->generation.pattern]));
        json_put(map, "seed", json_count(request->generation.seed));
    }
    put_texts(map, request);
    if (request->selection.nearest)
        json_put(map, "nearest", json_flag(true));
    if (request->reduction.keep_dims)
        json_put(map, "keep_dims", json_flag(true));
    if (request->reduction.ddof > 0)
        json_put(map, "ddof", json_count(request->reduction.ddof));
    if (request->reduction.has_min_count)
        json_put(map, "min_count", json_count(request->reduction.min_count));
    put_terms(map, query);
    if (request->conversion.typed)
        json_put(map, "dtype", json_text(dtype_name(request->conversion.type)));
    if (request->conversion.output_typed)
        json_put(map, "out_dtype", json_text(dtype_name(request->conversion.output_type)));
    if (request->conversion.ignore_units)
        json_put(map, "ignore_units", json_flag(true));
    put_reading(map, &request->reading);
    if (format->chunked)
        json_put(map, "chunks", json_sizes(format->chunk.size, format->chunk.ndim));
    if (format->chunked && compression->codec != 0)
        json_put(map, codec_name(compression->codec),
                 compression->codec == FILTER_BITSHUFFLE ? json_text("lz4")
                                                         : json_count(compression->level));
    if (format->chunked && compression->adds_checksum)
        json_put(map, "checksum", json_flag(true));
    if (request->output.kept_bits > 0)
        json_put(map, "keep_bits", json_count(request->output.kept_bits));
    return map;
}
