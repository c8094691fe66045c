#include "src/api/context.h"

#include "include/cudist_mpi.h"

#include <stdlib.h>

void context_release(cudist_context *context)
{
    if (atomic_fetch_sub(&context->users, 1) > 1)
        return;
    summing_close(&context->summing);
    context_close(&context->context);
    free(context);
}

static cudist_status open_context(cudist_context **made, const int *communicator,
                                  const char *const *list)
{
    struct call call;
    struct words words;
    *made = NULL;
    if (!call_begin(&call, TOUCHES_FILES | TOUCHES_GPU))
        return call_end(&call, false);
    cudist_context *context = allocate(1, sizeof *context);
    *context = (cudist_context){team_alone(), .users = 1};
    context->has_communicator =
        communicator && team_join(&context->team, *communicator, &call.error);
    bool ok = words_parse(&words, &context_command, list, &call.error) &&
              (!communicator || context->has_communicator);
    context->settings = words.options.settings;
    ok = team_agree(&context->team, ok, &call.error) &&
         context_survey(&context->context, &context->team, &context->settings, &call.error) &&
         context_start(&context->context, &call.error);
    context->summing = summing_begin(context->context.backend);
    words_free(&words);
    if (!ok && context->has_communicator)
        team_release(&context->team);
    if (ok)
        *made = context;
    else
        context_release(context);
    return call_end(&call, ok);
}

cudist_status cudist_context_open(cudist_context **context, const char *const *words)
{
    return open_context(context, NULL, words);
}

cudist_status cudist_context_open_fortran(cudist_context **context, int communicator,
                                          const char *const *words)
{
    return open_context(context, &communicator, words);
}

void cudist_context_close(cudist_context *context)
{
    struct call call;
    if (!context)
        return;
    if (call_begin(&call, context_touches(context))) {
        if (context->has_communicator)
            team_release(&context->team);
        context_release(context);
    }
    call_end(&call, true);
}

int cudist_context_device(const cudist_context *context)
{
    return context->context.mine.device == NO_DEVICE ? CUDIST_HOST : context->context.mine.device;
}

bool context_take_array(const cudist_context *context, const cudist_array *array,
                        struct error *error)
{
    const struct backend *backend = context->context.backend;
    if (!array->is_on_gpu)
        return true;
    return (backend->is_device ||
            FAIL_USAGE(error, "the array is on a GPU, and the context has none: %s",
                       context->context.mine.no_gpu)) &&
           (!array->data || backend->take_over(backend, array->data, array->stream, error));
}

static void tell(const struct context *context, const struct progress *progress)
{
    cudist_progress *told = context->watcher;
    told->total = progress->total;
    told->done = progress->done;
}

void context_watch(struct context *context, cudist_progress *progress)
{
    context->watcher = progress;
    context->show_progress = progress ? tell : NULL;
    context->stop = progress ? &progress->stop : NULL;
}

bool context_for_work(const cudist_context *context, struct context *own, struct error *error)
{
    own->device_memory = context->settings.device_memory;
    return context_set_device_budget(own, error);
}
