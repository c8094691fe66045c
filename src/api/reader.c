/* A reader is an element-wise stage that stays open, and is run on the parts that are asked for. */
#include "src/api/context.h"
#include "src/core/budget.h"
#include "src/core/dtype.h"
#include "src/core/json.h"
#include "src/engine/pass/extraction.h"
#include "src/engine/plan/planning.h"
#include "src/format/lock.h"
#include "src/job/staging.h"
#include "src/job/warnings.h"
#include "src/query/description.h"

#include <inttypes.h>
#include <stdlib.h>

struct cudist_reader {
    cudist_context *owner;
    struct team alone;
    struct context context;
    struct words words;
    struct job job;
    struct staging staging;
    struct stage stage;
    uint64_t array_bytes; /* of the device's budget, left for the caller */
    char *record;

    pthread_mutex_t turn; /* of a read; it is taken before the lock of the formats */
    struct pipeline pipeline;
    bool has_pipeline;
};

static void close_pipeline(cudist_reader *reader)
{
    if (reader->has_pipeline)
        pipeline_close(&reader->pipeline);
    reader->has_pipeline = false;
}

static void close_reader(cudist_reader *reader)
{
    close_pipeline(reader);
    stage_close(&reader->stage);
    if (reader->staging.job)
        staging_end(&reader->staging);
    job_close(&reader->job);
    words_free(&reader->words);
    free(reader->record);
    context_close(&reader->context);
    context_release(reader->owner);
    free(reader);
}

static char *reader_record(cudist_reader *reader)
{
    const struct query *query = &reader->stage.query;
    const struct box *shape = &query->format.shape;
    json *record = json_map();
    char *units = description_units(query);
    json_put(record, "dtype", json_text(dtype_name(query->format.variable->encoding.type)));
    json_put(record, "shape", json_sizes(shape->size, shape->ndim));
    json_put(record, "units", json_text(units));
    json_put(record, "array_bytes", reader->array_bytes ? json_count(reader->array_bytes) : NULL);
    json *dimensions = json_put(record, "dimensions", json_list()),
         *warnings = json_put(record, "warnings", json_list());
    for (int d = 0; d < shape->ndim; d++)
        json_add(dimensions, json_text(query_axis_name(query, d)));
    warnings_of_stage(&reader->stage, &reader->job.warnings);
    for (size_t i = 0; i < reader->job.warnings.count; i++)
        json_add(warnings, json_text(reader->job.warnings.text[i]));
    char *text = text_copy(json_show(record));
    json_object_put(record);
    free(units);
    return text;
}

/* It marks missing values as a .npy file does. */
static bool open_stage(cudist_reader *reader, bool for_gpu, struct error *error)
{
    struct request *request = &reader->words.options.request;
    struct stage_resources *resources = &reader->job.resources;
    if (request->conversion.output_typed && request->conversion.output_type == DTYPE_FLOAT16)
        return FAIL_USAGE(error, "--out-dtype float16 is for files");
    request->output =
        (struct request_output){"array.npy", .place = for_gpu ? PLACE_DEVICE : PLACE_HOST};
    reader->job = (struct job){request, .resources.context = &reader->context};
    request->reading.has_absolute_paths = true;
    if (!context_take_array(reader->owner, &(cudist_array){.is_on_gpu = for_gpu}, error) ||
        !context_for_work(reader->owner, &reader->context, error))
        return false;
    reader->array_bytes =
        for_gpu ? budget_share(reader->context.device_memory, SHARE_READ_ARRAYS) : 0;
    reader->context.device_memory -= reader->array_bytes;
    return staging_begin(&reader->staging, &reader->job, request, error) &&
           stage_open(&reader->stage, &reader->staging.request, resources, error) &&
           planning_make(&reader->stage.query, resources->context, NULL, &reader->stage.plan,
                         error);
}

cudist_status cudist_reader_open(cudist_reader **made, cudist_context *context,
                                 const char *const *words, bool for_gpu, cudist_progress *progress)
{
    struct call call;
    *made = NULL;
    if (!call_begin(&call, TOUCHES_FILES | context_touches(context)))
        return call_end(&call, false);
    cudist_reader *reader = allocate(1, sizeof *reader);
    context->users++;
    reader->owner = context;
    reader->alone = team_alone();
    reader->context = context_for(&context->context, &reader->alone);
    pthread_mutex_init(&reader->turn, NULL);
    context_watch(&reader->context, progress);
    const bool ok = words_parse(&reader->words, &reader_command, words, &call.error) &&
                    open_stage(reader, for_gpu, &call.error);
    context_watch(&reader->context, NULL);
    context_watch(&reader->staging.context, NULL);
    if (ok) {
        reader->record = reader_record(reader);
        *made = reader;
    } else {
        close_reader(reader);
    }
    return call_end(&call, ok);
}

const char *cudist_reader_record(const cudist_reader *reader)
{
    return reader->record;
}

cudist_array cudist_reader_array(const cudist_reader *reader)
{
    const struct output_format *format = &reader->stage.query.format;
    cudist_array array = {.dtype = (cudist_dtype)format->variable->encoding.type,
                          .ndim = format->shape.ndim,
                          .is_on_gpu = reader->staging.request.output.place == PLACE_DEVICE};
    memcpy(array.shape, format->shape.size, array.ndim * sizeof *array.shape);
    return array;
}

static bool take_positions(const cudist_reader *reader, const cudist_positions *given,
                           const cudist_array *into, struct positions along[MAX_NDIM],
                           struct error *error)
{
    const cudist_array whole = cudist_reader_array(reader);
    struct layout layout;
    if (into->dtype != whole.dtype || into->ndim != whole.ndim ||
        into->is_on_gpu != whole.is_on_gpu)
        return FAIL_USAGE(
            error, "the array to read into must have the reader's type, number of axes and place");
    for (int d = 0; d < whole.ndim; d++) {
        const struct positions own = along[d] = (struct positions){
            into->shape[d], given ? given[d].first : 0, given ? given[d].list : NULL};
        bool fits =
            own.list || (own.count <= whole.shape[d] && own.first <= whole.shape[d] - own.count);
        for (uint64_t i = 0; own.list && i < own.count; i++)
            fits &= own.list[i] < whole.shape[d];
        if (!fits)
            return FAIL_USAGE(
                error, "a position is out of the range of axis %d, which has length %" PRIu64, d,
                whole.shape[d]);
    }
    return layout_of_array(into, &layout, error) && context_take_array(reader->owner, into, error);
}

/* A pipeline that has failed may have work half done, so the next read makes another. */
static bool read_elements(cudist_reader *reader, const struct positions *along, void *data,
                          cudist_progress *progress, struct error *error)
{
    struct context *context = (struct context *)reader->job.resources.context;
    const struct stage *stage = &reader->stage;
    bool ok = reader->has_pipeline ||
              pipeline_open(&reader->pipeline, context, &stage->query, &stage->plan, NULL, error);
    reader->has_pipeline = true;
    context_watch(context, progress);
    ok = ok && pass_extract(&reader->pipeline, along, data, error);
    context_watch(context, NULL);
    if (!ok)
        close_pipeline(reader);
    /* A change is the cause of any other failure. */
    return stage_inputs_unchanged(stage, error) && ok;
}

cudist_status cudist_read(cudist_reader *reader, const cudist_positions *positions,
                          const cudist_array *into, cudist_progress *progress)
{
    struct call call;
    struct positions along[MAX_NDIM];
    if (!call_begin(&call, TOUCHES_FILES | context_touches(reader->owner)))
        return call_end(&call, false);
    const int times_locked = formats_let_go();
    bool ok = take_positions(reader, positions, into, along, &call.error);
    pthread_mutex_lock(&reader->turn);
    formats_take_back(times_locked);
    ok = ok && read_elements(reader, along, into->data, progress, &call.error);
    pthread_mutex_unlock(&reader->turn);
    return call_end(&call, ok);
}

void cudist_reader_close(cudist_reader *reader)
{
    struct call call;
    if (!reader)
        return;
    if (call_begin(&call, TOUCHES_FILES | context_touches(reader->owner)))
        close_reader(reader);
    call_end(&call, true);
}
