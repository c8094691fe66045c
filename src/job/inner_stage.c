#include "src/job/inner_stage.h"

#include "src/job/feed_writing.h"
#include "src/job/window_pass.h"
#include "src/query/handover.h"
#include "src/write/file_sink.h"

#include <stdlib.h>
#include <unistd.h>

static void describe_results(struct inner_stage *inner, const struct scratch *scratch)
{
    const struct query *query = &inner->stage.query;
    const struct input_options *reading = &query->request->reading;
    inner->results = query->format.variables;
    for (int i = 0; i < inner->results; i++) {
        struct stage_result *result = &inner->result[i];
        const char *name = query->format.variable[i].name;
        result->files.name.file = text_copy(query->request->stage.call->name);
        result->files.paths = (struct text_list){allocate(1, sizeof(char *)), 1};
        *result->files.paths.text = scratch_path(scratch);
        result->feed = inner->feed;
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

static struct output output_in(const struct scratch *scratch, const struct query *query)
{
    return (struct output){
        .name = {text_copy(scratch->is_in_memory ? "memory" : "its temporary file"),
                 text_copy(query->format.variables > 1 ? "/" : "/result")},
        .is_scratch = true,
        .descriptor = dup(scratch->descriptor)};
}

static bool create_scratch(struct inner_stage *inner, bool in_memory, struct error *error)
{
    const struct output *output = &inner->job->resources.output;
    return scratch_create(
        &inner->scratch, inner->job->resources.context->team, in_memory,
        output_is_printed(output) || output->is_scratch ? NULL : output->name.file, error);
}

static bool write_result(struct inner_stage *inner, struct error *error)
{
    const struct context *context = inner->job->resources.context;
    struct stage *stage = &inner->stage;
    const struct query *query = &stage->query;
    struct stage_resources resources = {context, .output = output_in(&inner->scratch, query)};
    const bool ok =
        stage_compute(stage, &resources, error) &&
        team_agree(context->team, new_file_close(&resources.output.file, error), error) &&
        scratch_share(&inner->scratch, context->team, error) &&
        (!request_window(query->request) ||
         window_pass_run(query, context, &inner->scratch, file_sink_offset(stage->sink), error));
    output_close(&resources.output);
    return ok;
}

/* For one rank alone. */
static bool write_feed(struct inner_stage *inner, const struct scratch *scratch, bool with_values,
                       struct error *error)
{
    const struct team alone = team_alone();
    struct context context = *inner->job->resources.context;
    struct stage *stage = &inner->stage;
    struct stage_resources resources = {&context, .output = output_in(scratch, &stage->query)};
    context.team = &alone;
    resources.output.lacks_values = !with_values;
    const bool ok =
        stage_describe(stage, &resources, error) && new_file_close(&resources.output.file, error) &&
        (!with_values ||
         feed_write(inner->feed, &resources.output, file_sink_offset(stage->sink), error));
    if (stage->sink)
        stage->sink->close(stage->sink);
    stage->sink = NULL;
    output_close(&resources.output);
    return ok;
}

/* The feed stays open, since other feeds may take it. */
static bool spill(void *owner, struct error *error)
{
    struct inner_stage *inner = owner;
    const struct team *team = inner->job->resources.context->team;
    if (!create_scratch(inner, false, error) ||
        !team_agree(team, team->rank != 0 || write_feed(inner, &inner->scratch, true, error),
                    error) ||
        !scratch_share(&inner->scratch, team, error))
        return false;
    free(*inner->result->files.paths.text);
    *inner->result->files.paths.text = scratch_path(&inner->scratch);
    inner->result->feed = NULL;
    return true;
}

/* A feed may compute a value more than once, so it could not count those that --dtype changes. */
static bool becomes_feed(struct inner_stage *inner, struct feed_budget budget)
{
    if (!request_window(&inner->request) || inner->request.conversion.typed || budget.memory == 0)
        return false;
    inner->request.output.place = PLACE_FEED;
    inner->feed = window_feed_open(&inner->stage, inner->job->resources.context, &budget);
    if (!inner->feed) {
        inner->request.output.place = PLACE_FILE;
        return false;
    }
    inner->feed->spill = spill;
    inner->feed->owner = inner;
    inner->taken = budget;
    return true;
}

static bool describe_feed(struct inner_stage *inner, struct error *error)
{
    const struct team alone = team_alone();
    const bool ok = scratch_create(&inner->description, &alone, true, NULL, error) &&
                    write_feed(inner, &inner->description, false, error);
    if (ok)
        describe_results(inner, &inner->description);
    return team_agree(inner->job->resources.context->team, ok, error);
}

bool inner_stage_run(struct inner_stage *inner, struct job *job, const struct request *request,
                     uint64_t room, struct feed_budget for_feed, struct error *error)
{
    const struct context *context = job->resources.context;
    const struct team *team = context->team;
    struct stage *stage = &inner->stage;
    const struct scope *scope = &stage->query.scope; /* the last stage may never open its inputs */
    inner->job = job;
    inner->request = *request;
    if (!stage_open(stage, &inner->request, &job->resources, error) ||
        !team_agree(team,
                    team->rank != 0 || output_check_inputs(&job->resources.output, scope->input,
                                                           scope->inputs, error),
                    error))
        return false;
    const struct output_format *format = &stage->query.format;
    const bool fits = box_count(&format->shape) * output_item_bytes(format) * format->variables <=
                      team_min(team, room);
    if ((!fits || context->decode == WHERE_GPU) && becomes_feed(inner, for_feed))
        return describe_feed(inner, error);
    if (!create_scratch(inner, fits, error) || !write_result(inner, error))
        return false;
    inner->taken.memory = fits ? (uint64_t)lseek(inner->scratch.descriptor, 0, SEEK_END) : 0;
    describe_results(inner, &inner->scratch);
    job_add_inner_stage(job, stage, fits ? KEPT_IN_MEMORY : KEPT_IN_FILE);
    stage_close(stage);
    *stage = (struct stage){0};
    return true;
}

void inner_stage_finish(struct inner_stage *inner)
{
    if (!inner->feed)
        return;
    window_feed_measure(inner->feed, inner->job->resources.context->team);
    job_add_inner_stage(inner->job, &inner->stage,
                        inner->result->feed ? KEPT_ON_DEVICE : KEPT_IN_FILE);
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
    window_feed_close(inner->feed);
    stage_close(&inner->stage);
    scratch_close(&inner->description);
    scratch_close(&inner->scratch);
}
