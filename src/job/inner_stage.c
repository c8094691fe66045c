#include "src/job/inner_stage.h"

#include "src/job/window_pass.h"
#include "src/query/handover.h"
#include "src/write/file_sink.h"

#include <unistd.h>

static void describe_results(struct inner_stage *inner, const struct query *query)
{
    const struct input_options *reading = &query->request->reading;
    inner->results = query->format.variables;
    for (int i = 0; i < inner->results; i++) {
        struct stage_result *result = &inner->result[i];
        const char *name = query->format.variable[i].name;
        result->files.name.file = text_copy(query->request->stage.call->name);
        result->files.paths = (struct text_list){allocate(1, sizeof(char *)), 1};
        *result->files.paths.text = scratch_path(&inner->scratch);
        result->dataset = text_format("/%s", name ? name : "result");
        result->reading = (struct input_options){.skip_nan = reading->skip_nan,
                                                 .valid_range = RANGE_OFF,
                                                 .by_position = reading->by_position};
        inner->figure[i] = query->reduction.figure[i];
        handover_describe(
            query, query->along_axes ? inner->figure[i] : query->request->stage.call->stage->figure,
            result);
    }
}

static bool write_result(struct inner_stage *inner, struct stage *stage, const struct job *job,
                         struct error *error)
{
    const struct context *context = job->resources.context;
    const struct query *query = &stage->query;
    struct stage_resources resources = {
        context, .output = {.name = {text_copy(inner->scratch.is_in_memory ? "memory"
                                                                           : "its temporary file"),
                                     text_copy(query->format.variables > 1 ? "/" : "/result")},
                            .is_scratch = true,
                            .descriptor = dup(inner->scratch.descriptor)}};
    const bool ok =
        stage_compute(stage, &resources, error) &&
        team_agree(context->team, new_file_close(&resources.output.file, error), error) &&
        scratch_share(&inner->scratch, context->team, error) &&
        (!request_window(query->request) ||
         window_pass_run(query, context, &inner->scratch, file_sink_offset(stage->sink), error));
    output_close(&resources.output);
    return ok;
}

bool inner_stage_run(struct inner_stage *inner, struct job *job, const struct request *request,
                     uint64_t room, struct error *error)
{
    const struct team *team = job->resources.context->team;
    const struct output *output = &job->resources.output;
    struct stage stage;
    const struct scope *scope = &stage.query.scope; /* the last stage may never open its inputs */
    bool ok = stage_open(&stage, request, &job->resources, error) &&
              team_agree(team,
                         team->rank != 0 ||
                             output_check_inputs(output, scope->input, scope->inputs, error),
                         error);
    const struct output_format *format = &stage.query.format;
    const uint64_t bytes =
        ok ? box_count(&format->shape) * output_item_bytes(format) * format->variables : 0;
    ok = ok &&
         scratch_create(&inner->scratch, team, bytes <= team_min(team, room),
                        output_is_printed(output) || output->is_scratch ? NULL : output->name.file,
                        error) &&
         write_result(inner, &stage, job, error);
    if (ok) {
        inner->bytes_in_memory = inner->scratch.is_in_memory
                                     ? (uint64_t)lseek(inner->scratch.descriptor, 0, SEEK_END)
                                     : 0;
        describe_results(inner, &stage.query);
        job_add_inner_stage(job, &stage, inner->scratch.is_in_memory);
    }
    stage_close(&stage);
    return ok;
}

struct stage_result *inner_stage_result(struct inner_stage *inner, enum figure figure)
{
    int i = 0;
    while (i + 1 < inner->results && inner->figure[i] != figure)
        i++;
    return &inner->result[i];
}

void inner_stage_close(struct inner_stage *inner)
{
    for (int i = 0; i < inner->results; i++)
        handover_free(&inner->result[i]);
    scratch_close(&inner->scratch);
}
