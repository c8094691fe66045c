/* The library's context. */
#pragma once

#include "src/api/call.h"
#include "src/backend/summing.h"

struct cudist_context {
    struct team team;
    bool has_communicator;
    struct settings settings;
    struct context context;
    struct summing summing;
    atomic_int users; /* the caller, and each reader and buffer */
};

/* What a call with this context touches of the GPU. */
static inline unsigned context_touches(const cudist_context *context)
{
    return context->context.mine.device == NO_DEVICE ? 0 : TOUCHES_GPU;
}

/* Within a call. The last user closes it. */
void context_release(cudist_context *context);

/* Fails unless the array is on the host or on the context's GPU, and then waits for its stream. */
bool context_take_array(const cudist_context *context, const cudist_array *array,
                        struct error *error);

/* Has a context of the engine tell its progress there, which may be null, and stop when told. */
void context_watch(struct context *context, cudist_progress *progress);

/* Collective. Sets a budget for the device from what is free now, unless the user has given one. */
bool context_for_work(const cudist_context *context, struct context *own, struct error *error);
