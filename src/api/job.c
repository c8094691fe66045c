/* Jobs, and the other functions that give a record. */
#include "src/record/job.h"
#include "src/api/context.h"
#include "src/job/scratch.h"
#include "src/record/contents.h"
#include "src/record/listing.h"
#include "src/record/record.h"

#include <stdlib.h>

struct cudist_result {
    char *record, *path;
    struct scratch file;
};

/* Gives every rank the record of rank 0, which it releases. */
static cudist_result *result_with(json *record, const struct team *team, struct scratch file)
{
    cudist_result *result = allocate(1, sizeof *result);
    struct text_list texts = {0};
    if (team->rank == 0)
        text_list_add(&texts, "%s", json_show(record));
    team_concatenate_texts(team, &texts);
    *result = (cudist_result){text_copy(*texts.text),
                              file.descriptor > 0 ? scratch_path(&file) : NULL, file};
    text_list_free(&texts);
    return result;
}

static bool keep_in_memory(struct request *request, const struct team *team, struct scratch *file,
                           struct error *error)
{
    if (request->operation.kind == OPERATION_COPY || request->output.each ||
        request->output.chunks.kind != CHUNKS_AS_USUAL ||
        compression_needs_chunks(&request->output.compression))
        return FAIL_USAGE(error,
                          "a copy, --each, chunks and compression need an output that is a file");
    if (!scratch_create(file, team, true, NULL, error))
        return false;
    request->output.place = PLACE_MEMORY_FILE;
    request->output.descriptor = file->descriptor;
    return true;
}

static bool run_job(json *record, struct request *request, const struct context *context,
                    struct scratch *file, bool *differs, struct error *error)
{
    const struct team *team = context->team;
    const bool stays_in_memory = texts_equal(request->output.path, CUDIST_IN_MEMORY);
    if (stays_in_memory && !keep_in_memory(request, team, file, error))
        return false;
    struct job job;
    struct temp_file *output = &job.resources.output.temp_file;
    const bool ok =
        record_job(record, &job, request, context, error) &&
        (stays_in_memory
             ? scratch_share(file, team, error)
             : team_agree(team, team->rank != 0 || temp_file_publish(output, error), error));
    *differs = team_max(team, job.compared.differs);
    if (!ok)
        temp_file_discard(output);
    job_close(&job);
    return ok;
}

cudist_status cudist_run(cudist_result **result, cudist_context *context, const char *const *list,
                         cudist_progress *progress)
{
    const struct team *team = &context->team;
    struct context own = context->context;
    struct scratch file = {0};
    struct call call;
    struct words words;
    struct options *options = &words.options;
    bool differs = false;
    *result = NULL;
    if (!call_begin(&call, TOUCHES_FILES | context_touches(context)))
        return call_end(&call, false);
    context_watch(&own, progress);
    bool ok = team_agree(team, words_parse(&words, NULL, list, &call.error), &call.error) &&
              options_agree(options, team, &call.error) &&
              context_for_work(context, &own, &call.error);
    json *record = record_begin(options->command->name);
    if (ok && options->command->kind == COMMAND_LS) {
        ok = record_listing(record, &options->request.input, team, &call.error);
    } else if (ok) {
        record_context(record, &own);
        ok = run_job(record, &options->request, &own, &file, &differs, &call.error);
    }
    if (ok)
        *result = result_with(record, team, file);
    else
        scratch_close(&file);
    json_object_put(record);
    words_free(&words);
    const cudist_status status = call_end(&call, ok);
    return ok && differs ? CUDIST_DIFFERENT : status;
}

/* For a record that is no team's. */
static cudist_status finish(struct call *call, bool ok, json *record, cudist_result **result)
{
    const struct team alone = team_alone();
    *result = ok ? result_with(record, &alone, (struct scratch){0}) : NULL;
    json_object_put(record);
    return call_end(call, ok);
}

cudist_status cudist_describe(cudist_result **result, const char *path, const char *group)
{
    struct call call;
    json *record = json_map();
    const bool ok = call_begin(&call, TOUCHES_FILES) &&
                    record_contents(record, path, group ? group : "/", &call.error);
    return finish(&call, ok, record, result);
}

static json *command_record(const struct command *command)
{
    const option_set set = command->options & ~PROGRAM_OPTIONS &
                           (command == &context_command ? HARDWARE_OPTIONS : ~HARDWARE_OPTIONS);
    json *map = json_map();
    json_put(map, "name", json_text(command->name));
    json_put(map, "operands", json_text(command->operands));
    json_put(map, "sentence", json_text(command->sentence));
    json_put(map, "example", json_text(command->example));
    json_put(map, "is_elementwise", json_flag(command->operation.kind == OPERATION_CALCULATE));
    json *options = json_put(map, "options", json_list());
    for (int id = 0; id < OPTION_COUNT; id++) {
        json *option = set >> id & 1 ? json_add(options, json_map()) : NULL;
        if (!option)
            continue;
        json_put(option, "name", json_text(option_table[id].name));
        json_put(option, "value", json_text(option_table[id].value));
        json_put(option, "summary", json_text(option_table[id].summary));
    }
    return map;
}

/* It is no call in the sense of call.h, so that a process may ask this and then fork. */
cudist_result *cudist_commands(void)
{
    const struct team alone = team_alone();
    json *record = json_map(), *list = json_put(record, "commands", json_list());
    for (const struct command *command = commands; command->name; command++)
        if (command_is_in_library(command))
            json_add(list, command_record(command));
    json_put(record, "context", command_record(&context_command));
    json_put(record, "reader", command_record(&reader_command));
    cudist_result *result = result_with(record, &alone, (struct scratch){0});
    json_object_put(record);
    return result;
}

const char *cudist_result_record(const cudist_result *result)
{
    return result->record;
}

const char *cudist_result_path(const cudist_result *result)
{
    return result->path;
}

void cudist_result_close(cudist_result *result)
{
    if (!result)
        return;
    scratch_close(&result->file);
    free(result->record);
    free(result->path);
    free(result);
}
