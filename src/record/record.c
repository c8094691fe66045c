#include "src/record/record.h"

#include "src/core/dtype.h"
#include "src/core/simd.h"
#include "src/record/inputs.h"
#include "src/record/result.h"

#include <inttypes.h>
#include <stdlib.h>

json *record_begin(const char *command)
{
    json *record = json_map();
    json_put(record, "schema", json_count(RECORD_SCHEMA));
    json_put(record, "command", json_text(command));
    json_put(record, "warnings", json_list());
    return record;
}

void record_warn(json *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    json *warnings = json_at(record, "warnings");
    bool is_new = true;
    for (size_t i = 0; i < json_length(warnings); i++)
        is_new &= strcmp(json_show(json_item(warnings, i)), text) != 0;
    if (is_new)
        json_add(warnings, json_text(text));
    free(text);
}

static json *environment(const struct session *session)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(mpi, &length);
    mpi[strcspn(mpi, ",\n")] = '\0';

    json *map = json_map();
    json_put(map, "cudist", json_text(PACKAGE_VERSION));
    json_put(map, "mpi", json_text(mpi));
    json_put(map, "hdf5", json_text(h5_version().text));
    json_put(map, "cuda", json_text(gpu_runtime_version()));
    json_put(map, "simd", json_text(simd_names[simd_level()]));
    json_put(map, "job_id", json_text(getenv("SLURM_JOB_ID")));
    json *hosts = json_put(map, "hosts", json_list()), *gpus = json_put(map, "gpus", json_list());
    for (int rank = 0; rank < session->team->ranks; rank++) {
        const struct binding *binding = &session->all[rank];
        if (binding->local_rank == 0)
            json_add(hosts, json_text(binding->host));
        if (binding->device != NO_DEVICE && session_turn(session, rank) == 0)
            json_add(gpus, json_text(binding->gpu.name));
    }
    return map;
}

void record_session(json *record, const struct session *session)
{
    json_put(record, "ranks", json_count(session->team->ranks));
    json_put(record, "nodes", json_count(session->team->nodes));
    json_put(record, "backend", json_text(session_backend_name(session)));
    json_put(record, "threads", json_count(session->mine.threads));
    json_put(record, "shared_gpus", json_flag(session_shares_gpus(session)));
    json_put(record, "shared_cores", json_flag(session_shares_cores(session)));
    json_put(record, "environment", environment(session));
}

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
        {"expression", request->expression[0]},
        {"second_expression", request->expression[1]},
        {"where", request->where},
        {"weights", request->weights},
        {"slice", slice_is_box(&request->slice) ? NULL : request->slice_text},
        {"sel", request->selection},
        {"by", request->by},
        {"by_position", request->reading.by_position},
        {"to_units", request->to_units},
        {"join", request->reading.join},
        {"stack", request->reading.stack},
        {"overlap", overlap_names[request->reading.overlap]}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1])
            json_put(map, texts[i][0], json_text(texts[i][1]));
}

static void put_terms(json *map, const struct job *job)
{
    const struct request *request = job->query.request;
    const figure_set figures = request->operation.figures;
    if (figures == FIGURE(QUANTILE)) {
        json *list = json_put(map, "q", json_list());
        for (int i = 0; i < request->quantiles.count; i++)
            json_add(list, json_real(fraction_value(request->quantiles.q[i])));
        json_put(map, "method", json_text(quantile_method_names[request->quantiles.method]));
    }
    if (figures == FIGURE(HISTOGRAM))
        json_put(map, "bins", json_count(request->bins));
    if (figures == FIGURE(COMPARISON)) {
        json_put(map, "atol", json_real(request->atol));
        json_put(map, "rtol", json_real(request->rtol));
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

/* The options that change what a job computes or how much it has to do. */
static json *options_record(const struct job *job)
{
    const struct request *request = job->query.request;
    const struct output_format *format = &job->query.format;
    json *map = json_map();
    if (job->query.along_axes &&
        (request->axes || request->by || request->output || request->keep_dims)) {
        json *axes = json_put(map, "axis", json_list());
        for (int d = 0; d < job->query.frame.shape.ndim; d++)
            if (axis_in(job->query.reduced, d))
                json_add(axes, json_count(d));
    }
    if (query_generates(&job->query)) {
        json_put(map, "pattern", json_text(pattern_names[request->pattern]));
        json_put(map, "seed", json_count(request->seed));
    }
    put_texts(map, request);
    if (request->keep_dims)
        json_put(map, "keep_dims", json_flag(true));
    if (request->ddof > 0)
        json_put(map, "ddof", json_count(request->ddof));
    if (request->has_min_count)
        json_put(map, "min_count", json_count(request->min_count));
    put_terms(map, job);
    if (request->typed)
        json_put(map, "dtype", json_text(dtype_name(request->type)));
    if (request->output_typed)
        json_put(map, "out_dtype", json_text(dtype_name(request->output_type)));
    if (request->ignore_units)
        json_put(map, "ignore_units", json_flag(true));
    put_reading(map, &request->reading);
    if (format->chunked)
        json_put(map, "chunks", json_sizes(format->chunk.size, format->chunk.ndim));
    if (format->chunked && format->gzip_level != NOT_COMPRESSED)
        json_put(map, "gzip", json_count(format->gzip_level));
    return map;
}

/* With several variables, `dataset` is their group and `dtype` that of the first. */
static json *output_record(const struct output *output)
{
    const struct output_format *format = output->format;
    json *map = array_record(&output->name, format->variable[0].encoding.type, &format->shape);
    json *variables = format->variable[0].name ? json_put(map, "variables", json_map()) : NULL;
    for (int i = 0; variables && i < format->variables; i++)
        json_put(variables, format->variable[i].name,
                 json_text(dtype_name(format->variable[i].encoding.type)));
    return map;
}

static json *range_record(struct range range, json *(*convert)(double))
{
    json *map = json_map();
    json_put(map, "min", convert(range.min));
    json_put(map, "mean", convert(range.mean));
    json_put(map, "max", convert(range.max));
    return map;
}

static json *rounded_count(double value)
{
    return json_count((uint64_t)llround(value));
}

static uint64_t chunks_read(const struct job *job)
{
    return job->outcome.counts.host_chunks + job->outcome.counts.device_chunks;
}

static json *shares_record(uint64_t all, uint64_t on_gpus)
{
    json *map = json_map();
    json_put(map, "gpu", json_count(on_gpus));
    json_put(map, "cpu", json_count(all - on_gpus));
    return map;
}

static json *plan_record(const struct job *job)
{
    const struct plan *plan = &job->plan;
    json *map = json_map();
    json_put(map, "tile", json_sizes(plan->steps.first.size, plan->steps.first.ndim));
    json_put(map, "tiles", json_count(plan->kept.count * plan->steps.count));
    json_put(map, "lanes", json_count(plan->workers));
    json_put(map, "split", json_flag(plan->split));
    json_put(map, "passes", json_count(job->outcome.passes));
    json_put(map, "chunks_read", json_count(chunks_read(job)));
    json_put(map, "recounted", json_count(job->outcome.counts.recounted));
    json_put(map, "device_memory", json_count(job->outcome.device_memory));
    json_put(map, "rank_bytes", range_record(job->outcome.bytes_read, rounded_count));
    return map;
}

/* True unless a hundredth of the input came from storage; null where that cannot be told. The
 * files' sizes bound what there is to read of compressed data. */
static json *cache_record(const struct job *job)
{
    double stored = 0;
    bool counted = job->query.scope.inputs > 0;
    for (int i = 0; i < job->query.scope.inputs; i++) {
        const struct input *input = &job->query.scope.input[i];
        const struct sources *sources = &input->sources;
        const double share =
            (double)box_count(&input->region) / fmax((double)box_count(&input->shape), 1);
        counted &= sources_reads_are_counted(sources);
        for (size_t f = 0; f < sources->count; f++)
            stored +=
                sources->file[f].holds_data ? share * (double)sources->file[f].status.st_size : 0;
    }
    double decoded = (double)query_bytes(&job->query);
    bool cached = (double)job->outcome.counts.disk_bytes <= fmin(stored, decoded) / 100;
    return counted || (stored > 0 && !cached) ? json_flag(cached) : NULL;
}

/* How often a chunk was decoded in a pass, on average. */
static double decodes(const struct job *job)
{
    double chunks = 0;
    for (int i = 0; i < job->query.computation->arrays; i++) {
        const struct input *input = query_input_of(&job->query, i);
        chunks += input && input->needs.decodes && input->needs.unit.ndim > 0
                      ? (double)grid_over(&input->region, &input->needs.unit).count
                      : 0;
    }
    const uint64_t decoded = chunks_read(job) - job->outcome.counts.chunks_in_parts;
    return chunks > 0 ? (double)decoded / chunks / (double)job->outcome.passes : 0;
}

/* One round of recounting decodes a chunk a second time, which no budget would spare. */
static void note_repeated_decodes(json *record, const struct job *job)
{
    const uint64_t recounted = job->outcome.counts.recounted;
    if (recounted > 0 && decodes(job) > 2)
        record_warn(record,
                    "%" PRIu64 " cells were recounted to round them exactly, and each chunk was "
                    "decoded %.1f times; a larger --memory takes more cells at once, at 2 KiB each",
                    recounted, decodes(job));
    else if (recounted == 0 && *job->plan.wanted_budgets.text && query_has_cells(&job->query) &&
             decodes(job) > 1)
        record_warn(record,
                    "the accumulators for one chunk do not fit in the memory budget, so each chunk "
                    "was decoded %.1f times; with %s it is decoded once",
                    decodes(job), job->plan.wanted_budgets.text);
}

static void add_warnings(json *record, const struct job *job)
{
    const struct query *query = &job->query;
    const int64_t changed = job->outcome.totals->flagged[FLAG_CHANGED];
    for (size_t i = 0; i < query->frame.warnings.count; i++)
        record_warn(record, "%s", query->frame.warnings.text[i]);
    if (changed > 0)
        record_warn(record,
                    "--dtype %s changed the operands' values in %" PRId64 " of the elements; "
                    "without it they are taken as they are",
                    dtype_name(query->request->type), changed);
    for (const struct input *input = query->scope.input;
         input < query->scope.input + query->scope.inputs; input++)
        if (input->series && input->series->warning)
            record_warn(record, "%s", input->series->warning);
    note_repeated_decodes(record, job);
}

void record_job(json *record, const struct job *job)
{
    const struct outcome *outcome = &job->outcome;
    json *inputs = json_put(record, "inputs", json_list());
    for (int i = 0; i < job->query.scope.inputs; i++)
        json_add(inputs, input_record(&job->query, i));
    add_warnings(record, job);
    json_put(record, "options", options_record(job));
    if (job->query.request->output)
        json_put(record, "output", output_record(&job->output));
    record_result(record, job);
    const uint64_t bytes = query_bytes(&job->query);
    json_put(record, "bytes", json_count(bytes));
    json_put(record, "decoded_chunks",
             shares_record(chunks_read(job), outcome->counts.device_chunks));
    json_put(record, "computed_bytes", shares_record(bytes, outcome->counts.device_bytes));
    json_put(record, "disk_bytes", json_count(outcome->counts.disk_bytes));
    json_put(record, "from_cache", cache_record(job));
    json_put(record, "plan", plan_record(job));

    json *seconds = json_put(record, "seconds", json_map());
    json_put(seconds, "work", json_measured(outcome->work_seconds));
    json_put(seconds, "sync",
             json_measured(job->query.request->output ? outcome->sync_seconds : 0));
    json_put(seconds, "busy", range_record(outcome->busy_seconds, json_measured));
    json_put(seconds, "gpu_decode", range_record(outcome->device_decode_seconds, json_measured));
    for (int p = 0; p < PHASE_COUNT; p++)
        json_put(seconds, phase_names[p], range_record(outcome->phase[p], json_measured));
}

static void add_at(json *sum, const json *more, const char *key)
{
    json *total = json_at(sum, key), *added = json_at(more, key);
    if (json_object_is_type(total, json_type_object)) {
        json_object_object_foreach(added, name, ignored)
        {
            (void)ignored;
            add_at(total, added, name);
        }
    } else if (json_object_is_type(total, json_type_int)) {
        json_put(sum, key,
                 json_count(json_object_get_uint64(total) + json_object_get_uint64(added)));
    } else {
        json_put(sum, key, json_measured(json_number(total) + json_number(added)));
    }
}

json *record_one_of_several(json *record, const struct job *job)
{
    static const char *const summed[] = {"bytes", "decoded_chunks", "computed_bytes", "disk_bytes",
                                         "seconds"};
    static const char *const apart[] = {"result", "positions", "labels"};
    json *own = json_map(), *taken = json_map();
    json_put(own, "warnings", json_object_get(json_at(record, "warnings")));
    record_job(own, job);
    for (size_t i = 0; i < COUNT_OF(apart); i++) {
        if (json_at(own, apart[i]))
            json_put(taken, apart[i], json_object_get(json_at(own, apart[i])));
        json_object_object_del(own, apart[i]);
    }
    if (!json_at(record, "inputs")) {
        json_put_all(record, own);
        json_object_put(own);
        return taken;
    }
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        add_at(record, own, summed[i]);
    for (size_t i = 0; i < json_length(json_at(own, "inputs")); i++)
        json_add(json_at(record, "inputs"), json_object_get(json_item(json_at(own, "inputs"), i)));
    if (json_at(own, "output"))
        json_put_all(json_at(json_at(record, "output"), "variables"),
                     json_at(json_at(own, "output"), "variables"));
    json_object_put(own);
    return taken;
}

void record_variable(json *record, const struct job *job)
{
    json *taken = record_one_of_several(record, job);
    json_object_object_foreach(taken, key, value)
    {
        json *by_name =
            json_at(record, key) ? json_at(record, key) : json_put(record, key, json_map());
        json_put(by_name, basename(job->query.request->variable), json_object_get(value));
    }
    json_object_put(taken);
}
