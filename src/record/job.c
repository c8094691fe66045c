#include "src/record/job.h"

#include "src/core/dtype.h"
#include "src/job/each.h"
#include "src/job/run.h"
#include "src/record/findings.h"
#include "src/record/inputs.h"
#include "src/record/options.h"
#include "src/record/record.h"
#include "src/record/result.h"

struct recorder {
    json *record;
    const struct job *job;
};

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

static uint64_t chunks_read(const struct work_counts *counts)
{
    return counts->host_chunks + counts->device_chunks;
}

static json *plan_record(const struct stage *stage, uint64_t earlier_passes)
{
    const struct plan *plan = &stage->plan;
    const struct outcome *outcome = &stage->outcome;
    json *map = json_map();
    json_put(map, "tile", json_sizes(plan->steps.first.size, plan->steps.first.ndim));
    json_put(map, "tiles", json_count(plan->kept.count * plan->steps.count));
    json_put(map, "lanes", json_count(plan->workers));
    json_put(map, "split", json_flag(plan->split));
    json_put(map, "passes", json_count(earlier_passes + outcome->passes));
    json_put(map, "chunks_read", json_count(chunks_read(&outcome->measured.counts)));
    json_put(map, "recounted", json_count(outcome->measured.counts.recounted));
    json_put(map, "device_memory", json_count(outcome->device_memory));
    json_put(map, "rank_bytes", range_record(outcome->bytes_read, rounded_count));
    return map;
}

/* With several variables, `dataset` is their group, and `dtype` and `shape` are those of the first.
 */
static void put_output(json *record, const struct operand *name, const struct output_format *format)
{
    json *output =
        json_at(record, "output")
            ? json_at(record, "output")
            : json_put(record, "output",
                       array_record(name, format->variable[0].encoding.type, &format->shape));
    for (int i = 0; format->variable[0].name && i < format->variables; i++)
        json_put(json_within(output, "variables", json_map), format->variable[i].name,
                 json_text(dtype_name(format->variable[i].encoding.type)));
}

/* With --vars, each part of a result goes under its variable's name. */
static json *put_part(json *map, const char *key, const char *name, json *part)
{
    return !part  ? NULL
           : name ? json_put(json_within(map, key, json_map), name, part)
                  : json_put(map, key, part);
}

static void put_result(json *record, const struct stage *stage, bool is_dataset_of_files)
{
    const struct request_stage *own = &stage->query.request->stage;
    json *map = is_dataset_of_files ? record_add_dataset(record, own->variable) : record;
    const struct result_notes notes = record_result(
        is_dataset_of_files ? map : put_part(map, "result", own->name, json_map()), stage);
    put_part(map, "positions", own->name, notes.positions);
    put_part(map, "labels", own->name, notes.labels);
    put_part(map, "coordinates", own->name, notes.coordinates);
}

/* One that several stages read alike stands once. */
static void put_inputs(json *record, const struct query *query)
{
    json *inputs = json_within(record, "inputs", json_list);
    for (int i = 0; i < query->scope.inputs; i++) {
        json *input = query->scope.about[i].result ? NULL : input_record(query, i);
        bool is_new = input != NULL;
        for (size_t k = 0; is_new && query->request->stage.tree && k < json_length(inputs); k++)
            is_new = !json_object_equal(input, json_item(inputs, k));
        if (is_new)
            json_add(inputs, input);
        else
            json_object_put(input);
    }
}

static void take_inner_stage(void *own, const struct stage *stage, enum keeping keeping)
{
    static const char *const places[] = {
        [KEPT_IN_MEMORY] = "memory", [KEPT_IN_FILE] = "file", [KEPT_ON_DEVICE] = "gpu"};
    json *record = ((struct recorder *)own)->record;
    const struct query *query = &stage->query;
    put_inputs(record, query);
    json *map = json_add(json_within(record, "stages", json_list), json_map());
    json_put(map, "call", json_text(query->request->stage.call->name));
    json_put(map, "shape", json_sizes(query->format.shape.size, query->format.shape.ndim));
    json_put(map, "kept_in", json_text(places[keeping]));
    json_put(map, "passes", json_count(stage->outcome.passes));
    json_put(map, "chunks_read", json_count(chunks_read(&stage->outcome.measured.counts)));
}

/* The options and the plan are those of the first stage. */
static void take_stage(void *own, const struct stage *stage)
{
    const struct recorder *recorder = own;
    const struct job *job = recorder->job;
    const struct query *query = &stage->query;
    json *record = recorder->record;
    put_inputs(record, query);
    if (job->stages == 1 || job->preparing_passes > 0) {
        json_put(record, "options", options_record(query));
        json_put(record, "plan", plan_record(stage, job->preparing_passes));
    }
    if (job->request->operation.kind == OPERATION_COPY)
        return;
    if (query->request->output.path)
        put_output(record, &job->resources.output.name, &query->format);
    put_result(record, stage, job->compared.of_files);
}

static void take_finding(void *own, const struct finding *finding)
{
    record_finding(((struct recorder *)own)->record, finding);
}

static json *shares_record(uint64_t all, uint64_t on_gpus)
{
    json *map = json_map();
    json_put(map, "gpu", json_count(on_gpus));
    json_put(map, "cpu", json_count(all - on_gpus));
    return map;
}

/* True unless a hundredth of the input came from storage; null where that cannot be told. */
static json *cache_record(const struct job *job)
{
    const bool cached =
        (double)job->disk_bytes <= fmin(job->stored_bytes, (double)job->measured.bytes) / 100;
    return (job->inputs.count > 0 && !job->has_uncounted_reads) ||
                   (job->stored_bytes > 0 && !cached)
               ? json_flag(cached)
               : NULL;
}

static void put_measurements(json *record, const struct job *job)
{
    const struct measurements *measured = &job->measured;
    json_put(record, "bytes", json_count(measured->bytes));
    json_put(record, "decoded_chunks",
             shares_record(chunks_read(&measured->counts), measured->counts.device_chunks));
    json_put(record, "encoded_chunks",
             shares_record(measured->counts.encoded_chunks, measured->counts.encoded_on_device));
    json_put(record, "computed_bytes",
             shares_record(measured->bytes, measured->counts.device_bytes));
    json_put(record, "disk_bytes", json_count(job->disk_bytes));
    json_put(record, "from_cache", cache_record(job));

    json *seconds = json_put(record, "seconds", json_map());
    json_put(seconds, "work", json_measured(job->work_seconds));
    json_put(seconds, "sync", json_measured(job->sync_seconds));
    json_put(seconds, "busy", range_record(measured->busy, json_measured));
    json_put(seconds, "gpu_decode", range_record(measured->device_decoding, json_measured));
    for (int p = 0; p < PHASE_COUNT; p++)
        json_put(seconds, phase_names[p], range_record(measured->phase[p], json_measured));
}

static void put_files(json *record, const struct job *job)
{
    json *result = json_put(record, "result", json_map());
    json_put(json_put(record, "output", json_map()), "file",
             json_text(job->resources.output.name.file));
    json_put(result, "files", json_count(job->copied.files));
    if (job->request->output.each)
        json_put(result, "passed_over", json_count(job->copied.passed_over));
    else
        json_put(result, "datasets", json_count(job->copied.datasets));
    if (job->request->operation.kind == OPERATION_COPY)
        json_put(result, "copied_chunks", json_count(job->measured.counts.copied_chunks));
}

bool record_job(json *record, struct job *job, const struct request *request,
                const struct context *context, struct error *error)
{
    struct recorder recorder = {record, job};
    const bool only_writes = request->operation.kind == OPERATION_COPY || request->output.each;
    if (!(request->output.each ? each_run(job, request, context, error)
                               : job_run(job, request, context,
                                         (struct job_observer){&recorder, take_stage,
                                                               take_inner_stage, take_finding},
                                         error)))
        return false;
    for (size_t i = 0; i < job->warnings.count; i++)
        record_warn(record, "%s", job->warnings.text[i]);
    for (size_t i = 0; i < job->notes.count; i++)
        json_add(json_within(record, "notes", json_list), json_text(job->notes.text[i]));
    if (job->compared.of_files)
        record_comparison(record, &job->compared);
    if (only_writes)
        put_files(record, job);
    if (job->stages > 0 || only_writes)
        put_measurements(record, job);
    return true;
}
