#include "src/record/record.h"

#include "src/core/dtype.h"
#include "src/core/simd.h"
#include "src/storage/dimensions.h"
#include "src/storage/pairing.h"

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
    json_add(json_at(record, "warnings"), json_text(text));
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

static json *array_record(const struct operand *name, enum dtype type, const struct box *shape)
{
    json *map = json_map();
    json_put(map, "file", json_text(name->file));
    json_put(map, "dataset", json_text(name->dataset));
    json_put(map, "dtype", json_text(dtype_name(type)));
    json_put(map, "shape", json_sizes(shape->size, shape->ndim));
    return map;
}

static json *input_record(const struct input *input)
{
    const struct box *region = &input->region;
    json *map = array_record(&input->name, input->encoding.type, &input->dataset.layout.shape);
    if (!box_equal(region, &input->dataset.layout.shape)) {
        json *slice = json_put(map, "slice", json_list());
        for (int d = 0; d < region->ndim; d++) {
            const uint64_t bounds[2] = {region->start[d], region->start[d] + region->size[d]};
            json_add(slice, json_sizes(bounds, 2));
        }
    }
    json_put(map, "layout", json_text(layout_storage_name(&input->dataset.layout)));
    json_put(map, "path", json_text(input->needs.library ? "H5Dread" : "fast"));
    return map;
}

/* The options that change what a job computes or how much it has to do. */
static json *options_record(const struct job *job)
{
    const struct request *request = job->query.request;
    const struct output_format *format = &job->query.format;
    json *map = json_map();
    if (job->query.along_axes) {
        json *axes = json_put(map, "axis", json_list());
        for (int d = 0; d < job->query.region.ndim; d++)
            if (axis_in(job->query.reduced, d))
                json_add(axes, json_count(d));
    }
    if (request->operation.inputs == 0) {
        json_put(map, "pattern", json_text(pattern_names[request->pattern]));
        json_put(map, "seed", json_count(request->seed));
    }
    if (request->keep_dims)
        json_put(map, "keep_dims", json_flag(true));
    if (request->ddof > 0)
        json_put(map, "ddof", json_count(request->ddof));
    if (request->min_count > 0)
        json_put(map, "min_count", json_count(request->min_count));
    if (request->typed)
        json_put(map, "dtype", json_text(dtype_name(request->type)));
    if (request->reading.raw)
        json_put(map, "raw", json_flag(true));
    if (request->reading.skip_nan)
        json_put(map, "skip_nan", json_flag(true));
    if (format->chunked)
        json_put(map, "chunks", json_sizes(format->chunk.size, format->chunk.ndim));
    if (format->chunked && format->gzip_level != NOT_COMPRESSED)
        json_put(map, "gzip", json_count(format->gzip_level));
    return map;
}

/* Nested lists, as NumPy's tolist gives them. `next` moves past the cells taken. */
static json *cells_record(const struct box *shape, int axis, enum dtype type,
                          const struct printed_cell **next)
{
    if (axis == shape->ndim) {
        const struct printed_cell *cell = (*next)++;
        return cell->absent ? NULL : json_element(type, cell->bits);
    }
    json *list = json_list();
    for (uint64_t i = 0; i < shape->size[axis]; i++)
        json_add(list, cells_record(shape, axis + 1, type, next));
    return list;
}

static json *value_record(struct value value, enum dtype type)
{
    if (value.kind == VALUE_ABSENT)
        return NULL;
    return value.kind == VALUE_LARGE ? json_integer(value.digits.text)
                                     : json_element(type, value.bits);
}

/* A figure called `count` or `missing` takes the place of the total. */
static json *result_record(const struct job *job)
{
    const struct query *query = &job->query;
    const struct reduction *reduction = &query->reduction;
    const struct totals *totals = &job->outcome.totals;
    const struct printed_cell *next = job->outcome.printed;
    json *result = json_map();
    json_put(result, "count", json_count(box_count(&query->region) - totals->missing));
    json_put(result, "missing", json_count(totals->missing));
    for (int i = 0; i < reduction->figures; i++) {
        const char *name = figure_names[reduction->figure[i]];
        const enum dtype type = reduction->result[i].type;
        if (!query->along_axes)
            json_put(result, name, value_record(reduction_value(reduction, i, totals), type));
        else if (next)
            json_put(result, name, cells_record(&query->format.shape, 0, type, &next));
    }
    return result;
}

/* With several variables, `dataset` is their group and `dtype` that of the first. */
static json *output_record(const struct output *output)
{
    const struct output_format *format = output->format;
    json *map = array_record(&output->name, format->variable[0].encoding.type, &format->shape);
    json *variables = format->variables > 1 ? json_put(map, "variables", json_map()) : NULL;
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
    json_put(map, "tile", json_sizes(plan->kept.first.size, plan->kept.first.ndim));
    json_put(map, "tiles", json_count(plan->kept.count * plan->steps.count));
    json_put(map, "lanes", json_count(plan->workers));
    json_put(map, "split", json_flag(plan->split));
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
    bool counted = job->query.request->operation.inputs > 0;
    for (int i = 0; i < job->query.request->operation.inputs; i++) {
        const struct sources *sources = &job->query.input[i].sources;
        counted &= sources_reads_are_counted(sources);
        for (size_t f = 0; f < sources->count; f++)
            stored += sources->file[f].holds_data ? (double)sources->file[f].status.st_size : 0;
    }
    stored *= (double)box_count(&job->query.region) /
              fmax((double)box_count(&job->query.input[0].dataset.layout.shape), 1);
    double decoded = (double)(box_count(&job->query.region) * query_element_bytes(&job->query));
    bool cached = (double)job->outcome.counts.disk_bytes <= fmin(stored, decoded) / 100;
    return counted || (stored > 0 && !cached) ? json_flag(cached) : NULL;
}

/* How often a chunk was decoded, on average. */
static double decodes(const struct job *job)
{
    double chunks = 0;
    for (int i = 0; i < job->query.request->operation.inputs; i++) {
        const struct read_needs *needs = &job->query.input[i].needs;
        chunks += needs->decodes ? (double)grid_over(&job->query.region, &needs->unit).count : 0;
    }
    return chunks > 0 ? (double)chunks_read(job) / chunks : 0;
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

static void note_doubts(json *record, const struct job *job)
{
    enum map_op map = job->query.task.map;
    char *doubt = job->query.task.inputs == 2
                      ? pairing_doubt(&job->query.input[0], &job->query.input[1],
                                      map == MAP_ADD || map == MAP_SUB)
                      : NULL;
    if (doubt)
        record_warn(record, "the operands were paired by position, but %s", doubt);
    free(doubt);
    if (job->outcome.totals.changed > 0)
        record_warn(record,
                    "--dtype %s changed %" PRId64 " of the operands' values before the operation; "
                    "without it they are taken as they are",
                    dtype_name(job->query.request->type), job->outcome.totals.changed);
    for (int i = 0; i < job->query.request->operation.inputs; i++)
        if (dimensions_is_bare(job->query.input[i].dataset.id))
            record_warn(record,
                        "%s is a netCDF dimension without a variable, so its elements mean nothing",
                        job->query.input[i].name.dataset);
    note_repeated_decodes(record, job);
    const char *file = job->output.name.file;
    if (file && (strstr(file, ".h5:") || strstr(file, ".nc:")))
        record_warn(
            record,
            "the output is a file called %s; FILE:/DATASET, with the slash, names a dataset", file);
}

void record_job(json *record, const struct job *job)
{
    const struct outcome *outcome = &job->outcome;
    json *inputs = json_put(record, "inputs", json_list());
    for (int i = 0; i < job->query.request->operation.inputs; i++)
        json_add(inputs, input_record(&job->query.input[i]));
    note_doubts(record, job);
    json_put(record, "options", options_record(job));
    if (job->query.request->output)
        json_put(record, "output", output_record(&job->output));
    json_put(record, "result", result_record(job));
    const uint64_t bytes = box_count(&job->query.region) * query_element_bytes(&job->query);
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
