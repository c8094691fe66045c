#include "src/backend/workspace.h"

#include "src/backend/layer.h"
#include "src/core/memory.h"

#include <sys/param.h>

/* Cells come down through the pinned buffer, so it has at least this size. */
#define LEAST_FETCH_BYTES (64 * KIB)

/* All arrays go up through one buffer, which can then stay in the core's cache. It lies over the
 * addresses that the arrays have for tiles that run on the host. Returns its size. */
static size_t lay_out_uploader(struct workspace *workspace, char *addresses, size_t bytes)
{
    const struct workspace_setup *setup = &workspace->setup;
    struct uploader *uploader = &workspace->uploader;
    uploader->buffer = addresses;
    uploader->half_bytes =
        workspace_half_elements(setup) * computation_widest_array(setup->computation);
    uploader->halves = 2 * uploader->half_bytes <= bytes ? 2 : 1;
    return uploader->halves * uploader->half_bytes;
}

static size_t lay_out_host(struct workspace *workspace, struct layer layer)
{
    const struct workspace_setup *setup = &workspace->setup;
    const struct computation *computation = setup->computation;
    struct addresses *addresses = &workspace->host_addresses;
    addresses->program = &computation->program;
    addresses->map_table = computation->map.table.data;
    workspace->landed =
        layer_reserve(&layer, setup->backend->is_device ? workspace_totals_bytes(workspace) : 0);
    const size_t after_landed = layer.end;
    workspace->fetched.data = layer_reserve(&layer, 0);
    workspace->written =
        computation->written == NO_STORE || setup->kept
            ? setup->kept
            : layer_reserve(&layer, workspace_written_bytes(workspace, setup->tile_elements));
    struct layer arrays = layer;
    for (int i = 0; i < computation->arrays; i++)
        addresses->array[i] = array_is_resident(&computation->array[i])
                                  ? (void *)computation->array[i].held
                                  : layer_reserve(&layer, setup->buffer_elements *
                                                              workspace_item_bytes(workspace, i));
    if (setup->backend->is_device) {
        const bool fetches = setup->planes || computation->task.keeps & KEEP_COUNTERS;
        const size_t end = arrays.end + lay_out_uploader(workspace, layer_reserve(&arrays, 0),
                                                         layer.end - arrays.end);
        workspace->fetched.bytes = MAX(end - after_landed, fetches ? LEAST_FETCH_BYTES : 0);
        workspace->shared = (struct buffer){layer.base, after_landed + workspace->fetched.bytes};
        layer.end = MAX(layer.end, roundup(workspace->shared.bytes, PLACE_ALIGNMENT));
    }
    for (int i = 0; i < STORE_COUNT; i++)
        addresses->store[i] =
            i == computation->written
                ? workspace->written
                : layer_reserve(&layer,
                                setup->buffer_elements * computation_store_bytes(computation, i));
    return layer.end;
}

static size_t lay_out_device(struct workspace *workspace, struct layer layer)
{
    const struct workspace_setup *setup = &workspace->setup;
    const struct computation *computation = setup->computation;
    const size_t elements = workspace->launch_elements;
    struct addresses *addresses = &workspace->device_addresses;
    *addresses = *setup->resident;
    for (int i = 0; i < computation->arrays; i++)
        if (workspace_item_bytes(workspace, i) > 0)
            addresses->array[i] =
                layer_reserve(&layer, elements * workspace_item_bytes(workspace, i));
    for (int i = 0; i < STORE_COUNT; i++)
        addresses->store[i] =
            layer_reserve(&layer, elements * computation_store_bytes(computation, i));
    workspace->scratch = layer_reserve(
        &layer, setup->backend->scratch_bytes(setup->backend, setup->planes, elements));
    workspace->device_totals = layer_reserve(&layer, workspace_totals_bytes(workspace));
    return layer.end;
}

/* Everything lies in one buffer on each side, because pinning and allocating on a device are
 * slow, and stall the other threads. */
bool workspace_attach(struct workspace *workspace, struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    const struct backend *backend = setup->backend;
    if (workspace->attached || !backend->is_device)
        return true;
    for (int i = 0; i < EVENT_COUNT; i++)
        if (!backend->open_event(backend, i == EVENT_LAUNCHED || i == EVENT_COMPUTED,
                                 &workspace->event[i], error))
            return false;
    memcpy(workspace->uploader.copied, workspace->event + EVENT_UPLOADED,
           sizeof workspace->uploader.copied);
    workspace->pinned = backend->pin(backend, &workspace->shared, error);
    if (!workspace->pinned ||
        !backend->open_memory(backend, &workspace->device,
                              lay_out_device(workspace, (struct layer){0}), error))
        return false;
    lay_out_device(workspace, (struct layer){workspace->device.data, 0});
    workspace->attached =
        backend->zero(backend, workspace->device_totals, workspace_totals_bytes(workspace),
                      error) &&
        backend->mark(backend, QUEUE_COMPUTE, workspace->event[EVENT_COMPUTED], error);
    return workspace->attached;
}

bool workspace_open(struct workspace *workspace, const struct workspace_setup *setup,
                    struct error *error)
{
    const bool is_device = setup->backend->is_device;
    workspace->setup = *setup;
    workspace->uploader = (struct uploader){.backend = setup->backend, .phases = setup->phases};
    workspace->launch_elements = is_device ? setup->launch_elements : setup->buffer_elements;
    if (!buffer_open(&workspace->host, lay_out_host(workspace, (struct layer){0}), error))
        return false;
    lay_out_host(workspace, (struct layer){workspace->host.data, 0});
    /* Pinning would otherwise fault the pages in, under the driver's lock. */
    if (is_device)
        memset(workspace->shared.data, 0, workspace->shared.bytes);
    return true;
}

void workspace_close(struct workspace *workspace)
{
    const struct backend *backend = workspace->setup.backend;
    struct error ignored;
    for (int i = 0; i < EVENT_COUNT && workspace->event[i]; i++) {
        backend->wait(backend, workspace->event[i], &ignored);
        backend->close_event(backend, workspace->event[i]);
    }
    if (workspace->pinned) {
        backend->unpin(backend, &workspace->shared);
        backend->close_memory(backend, &workspace->device);
    }
    buffer_close(&workspace->host);
}
