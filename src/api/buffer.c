/* Memory on a context's GPU, for callers that have no CUDA of their own. */
#include "src/api/context.h"
#include "src/backend/downloader.h"

#include <stdlib.h>
#include <sys/param.h>

struct cudist_buffer {
    cudist_context *context;
    struct buffer memory;
};

cudist_status cudist_buffer_open(cudist_buffer **buffer, cudist_context *context, uint64_t bytes)
{
    const struct backend *backend = context->context.backend;
    struct call call;
    struct buffer memory;
    const bool ok = call_begin(&call, context_touches(context)) &&
                    context_take_array(context, &(cudist_array){.is_on_gpu = true}, &call.error) &&
                    backend->open_memory(backend, &memory, MAX(bytes, 1), &call.error);
    *buffer = ok ? allocate(1, sizeof **buffer) : NULL;
    if (ok) {
        **buffer = (cudist_buffer){context, memory};
        context->users++;
    }
    return call_end(&call, ok);
}

void *cudist_buffer_data(const cudist_buffer *buffer)
{
    return buffer->memory.data;
}

void cudist_buffer_close(cudist_buffer *buffer)
{
    struct call call;
    if (!buffer)
        return;
    if (call_begin(&call, TOUCHES_GPU)) {
        const struct backend *backend = buffer->context->context.backend;
        backend->close_memory(backend, &buffer->memory);
        context_release(buffer->context);
        free(buffer);
    }
    call_end(&call, true);
}

/* The caller's memory may be pinned in part already, so the bytes pass through cudist's own. */
static bool download(const struct backend *backend, char *to, const char *from, size_t bytes,
                     struct error *error)
{
    struct downloader downloader;
    const bool ok = downloader_open(&downloader, backend, MIN(bytes, 16 * MIB), error) &&
                    downloader_fetch(&downloader, QUEUE_DOWNLOAD, to, from, bytes, error);
    downloader_close(&downloader);
    return ok;
}

cudist_status cudist_download(cudist_context *context, const cudist_array *array, void *to)
{
    struct call call;
    struct layout layout;
    const bool ok = call_begin(&call, context_touches(context)) &&
                    layout_of_array(array, &layout, &call.error) &&
                    (array->is_on_gpu || FAIL_USAGE(&call.error, "the array is not on a GPU")) &&
                    context_take_array(context, array, &call.error) &&
                    (box_count(&layout.shape) == 0 ||
                     download(context->context.backend, to, array->data,
                              layout_bytes(&layout, &layout.shape), &call.error));
    return call_end(&call, ok);
}
