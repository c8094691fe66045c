#include "src/job/copy/transfer.h"

#include "src/core/budget.h"
#include "src/job/copy/rechunking.h"

#include <string.h>

#define MIDDLE_CHUNK_BYTES (256 * KIB)
#define MIDDLE_PATH "/elements"

static struct output_format format_of(const char *path, const struct form *form)
{
    const struct layout *layout = &form->layout;
    struct output_format format = {layout->shape, 1, .chunked = layout->chunk.ndim > 0,
                                   .chunk = layout->chunk, .existing = path};
    struct result_variable *variable = format.variable;
    *variable = (struct result_variable){.encoding = form->encoding,
                                         .filters.count = layout->filters,
                                         .fill = layout->fill,
                                         .computed = layout->type,
                                         .kept_bits = form->kept_bits,
                                         .valid = form->valid,
                                         .is_swapped = layout->swapped};
    variable->encoding.type = layout->type;
    memcpy(variable->filters.filter, layout->filter, sizeof variable->filters.filter);
    return format;
}

/* On rank 0. The file lies beside the output, where all ranks see it. */
static bool create_middle(struct output *middle, const struct output_format *format,
                          struct error *error)
{
    struct layout layout = layout_of_numbers(format->variable->encoding.type, &format->shape);
    layout.chunk = format->chunk;
    return output_create_empty(middle, 0, error) &&
           (new_variable_create(&middle->file, MIDDLE_PATH, &layout, false, error) ||
            FAIL_IN_OUTPUT(error, middle));
}

static bool run_in_two_passes(struct copy *copy, const struct request *request,
                              const struct box *chunk, struct error *error)
{
    const struct team *team = copy_team(copy);
    const struct output_format *last = request->stage.format;
    struct stage_resources resources = {
        copy->job->resources.context,
        .output = {.name = {text_copy(copy->job->resources.output.name.file), NULL},
                   .replace = true}};
    struct output_format format = {last->shape, 1, .chunked = true, .chunk = *chunk,
                                   .existing = MIDDLE_PATH};
    struct request first = *request;
    struct stage stage = {0};
    *format.variable = (struct result_variable){.encoding = last->variable->encoding,
                                                .computed = last->variable->computed};
    first.stage.format = &format;
    first.stage.may_copy_chunks = false;
    bool ok = team_agree(team, team->rank != 0 || create_middle(&resources.output, &format, error),
                         error) &&
              stage_run(&stage, &first, &resources, error) &&
              team_agree(team, output_sync(&resources.output, error), error);
    if (ok)
        measurements_add(&copy->job->measured, &stage.outcome.measured);
    stage_close(&stage);

    struct request second = *request;
    second.input.operand = (char *[]){resources.output.temp_file.temporary};
    second.input.operands = 1;
    second.reading = (struct input_options){.raw = true, .keeps_elements = true};
    second.stage =
        (struct request_stage){.variable = MIDDLE_PATH, .is_one_of_many = true, .format = last};
    copy->job->preparing_passes = 1;
    ok = ok && job_run_stage(copy->job, &second, error);

    open_files_close(&copy->job->resources.files);
    open_files_close(&resources.files);
    temp_file_discard(&resources.output.temp_file);
    output_close(&resources.output);
    return ok;
}

static bool run_stages(struct copy *copy, const struct item *item, const struct form *form,
                       struct error *error)
{
    const struct layout *layout = &form->layout;
    const struct output_format format = format_of(item->path, form);
    struct request request = copy_request(copy, item->path, form);
    request.stage.view = &form->view;
    request.stage.format = &format;
    request.stage.may_copy_chunks =
        form->keeps_chunks && form->keeps_filters && !form->unpacks && form->kept_bits == 0;
    const uint64_t room =
        budget_share(copy->job->resources.context->memory, SHARE_RECHUNKING) / layout->item_bytes;
    const struct box middle =
        format.chunked && form->decoded_chunk.ndim == layout->shape.ndim
            ? rechunking_middle(&layout->shape, &form->decoded_chunk, &layout->chunk, room,
                                MIDDLE_CHUNK_BYTES / layout->item_bytes)
            : (struct box){0};
    return middle.ndim > 0 ? run_in_two_passes(copy, &request, &middle, error)
                           : job_run_stage(copy->job, &request, error);
}

static bool transfer_alone(struct copy *copy, struct replica *replica, const struct item *item,
                           const struct form *form, struct error *error)
{
    struct new_variable *made = new_file_variable(replica->file, item->path);
    struct variable *variable = item_open(&copy->items, item, error);
    const bool ok =
        variable && ((form->way == BY_CHUNKS
                          ? replica_copy_chunks(variable, made,
                                                &copy->job->measured.counts.copied_chunks, error)
                      : form->way == BY_ELEMENTS
                          ? replica_copy_elements(replica, variable, &form->view, made, error)
                          : coordinate_copy_write(form->coordinate, made, error)) ||
                     FAIL_IN_ITEM(error, &copy->items, item));
    variable_close(variable);
    copy->job->measured.bytes +=
        saturated_product(box_count(&form->layout.shape), form->layout.stored_item_bytes);
    return ok && (new_file_settle(replica->file, error) ||
                  FAIL_IN_OUTPUT(error, &copy->job->resources.output));
}

/* The small arrays come first, so that a reader finds the coordinates near the metadata. */
bool transfer_all(struct copy *copy, struct replica *replica, struct error *error)
{
    const struct team *team = copy_team(copy);
    bool ok = true;
    for (size_t i = 0; ok && team->rank == 0 && i < copy->items.count; i++)
        if (copy->form[i] && copy->form[i]->way != BY_NOTHING && copy->form[i]->way != BY_STAGE)
            ok = transfer_alone(copy, replica, &copy->items.item[i], copy->form[i], error);
    team_rest(team);
    ok = team_agree(team, ok, error);
    for (size_t i = 0; ok && i < copy->items.count; i++)
        if (copy->form[i] && copy->form[i]->way == BY_STAGE)
            ok = run_stages(copy, &copy->items.item[i], copy->form[i], error);
    return ok;
}
