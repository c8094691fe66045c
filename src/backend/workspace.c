#include "src/backend/workspace.h"

#include "src/backend/axes.h"
#include "src/backend/cpu/kernels.h"

#include <sys/param.h>

enum { ALIGNMENT = 256 };

/* Cells come down through the pinned buffer, so it has at least this size. */
#define LEAST_FETCH_BYTES (64 * KIB)

static size_t item_bytes(const struct workspace *workspace, int input)
{
    const struct task *task = workspace->setup.task;
    return input == 0 || task->inputs > 1 ? dtype_size(task->input[input].type) : 0;
}

static size_t mapped_bytes(const struct workspace *workspace, size_t elements)
{
    const struct task *task = workspace->setup.task;
    return task->map != MAP_NONE ? elements * dtype_size(task->mapped.type) : 0;
}

/* Lays arrays out one after another, and returns where they end. */
static size_t lay_out(const size_t *bytes, size_t count, size_t *offset)
{
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        offset[i] = end;
        end += roundup(bytes[i], ALIGNMENT);
    }
    return end;
}

/* One allocation on each side, because pinning and allocating on a device are slow, and stall the
 * other threads. */
static bool open_host_memory(struct workspace *workspace, struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    bool is_device = setup->backend->is_device;
    const size_t bytes[] = {
        MAX(setup->buffer_elements * item_bytes(workspace, 0),
            is_device && setup->planes ? LEAST_FETCH_BYTES : 0),
        setup->buffer_elements * item_bytes(workspace, 1),
        setup->task->keep_mapped ? mapped_bytes(workspace, setup->tile_elements) : 0,
        is_device ? sizeof(struct totals) : 0,
    };
    size_t offset[COUNT_OF(bytes)];
    if (!buffer_open(&workspace->host, lay_out(bytes, COUNT_OF(bytes), offset), error))
        return false;
    char *base = workspace->host.data;
    workspace->input[0] = base + offset[0];
    workspace->input[1] = base + offset[1];
    workspace->mapped = setup->task->keep_mapped ? base + offset[2] : NULL;
    workspace->landed = (struct totals *)(base + offset[3]);
    return true;
}

static bool open_device(struct workspace *workspace, struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    const struct backend *backend = setup->backend;
    const size_t elements = workspace->launch_elements;
    const size_t bytes[] = {
        elements * item_bytes(workspace, 0),
        elements * item_bytes(workspace, 1),
        mapped_bytes(workspace, elements),
        backend->scratch_bytes(setup->task, setup->planes, elements),
        sizeof(struct totals),
    };
    size_t offset[COUNT_OF(bytes)];
    for (int i = 0; i < EVENT_COUNT; i++)
        if (!backend->open_event(i == EVENT_LAUNCHED || i == EVENT_COMPUTED, &workspace->event[i],
                                 error))
            return false;
    for (int i = 0; i < 2; i++)
        workspace->uploader[i] = (struct uploader){
            .backend = backend,
            .phases = setup->phases,
            .buffer = workspace->input[i],
            .half_bytes = workspace->piece_elements * item_bytes(workspace, i),
            .halves = workspace->piece_elements < setup->buffer_elements ? 2 : 1,
            .copied = {workspace->event[EVENT_UPLOADED + 2 * i],
                       workspace->event[EVENT_UPLOADED + 2 * i + 1]},
        };
    /* Faulting the pages in here keeps that work outside the driver's lock. */
    memset(workspace->host.data, 0, workspace->host.bytes);
    workspace->pinned = backend->pin(&workspace->host, error);
    if (!workspace->pinned ||
        !backend->open_memory(&workspace->device, lay_out(bytes, COUNT_OF(bytes), offset), error))
        return false;
    char *base = workspace->device.data;
    workspace->args.input[0] = base + offset[0];
    workspace->args.input[1] = base + offset[1];
    workspace->args.mapped = base + offset[2];
    workspace->args.scratch = base + offset[3];
    workspace->args.totals = (struct totals *)(base + offset[4]);
    return backend->zero(workspace->args.totals, sizeof(struct totals), error) &&
           backend->mark(QUEUE_COMPUTE, workspace->event[EVENT_COMPUTED], error);
}

bool workspace_open(struct workspace *workspace, const struct workspace_setup *setup,
                    struct error *error)
{
    const struct backend *backend = setup->backend;
    workspace->setup = *setup;
    workspace->piece_elements = workspace->launch_elements = setup->buffer_elements;
    if (!open_host_memory(workspace, error))
        return false;
    workspace->args = (struct kernel_args){.task = setup->task,
                                           .input = {workspace->input[0], workspace->input[1]},
                                           .totals = &workspace->totals};
    if (!backend->is_device)
        return true;
    workspace->launch_elements = setup->launch_elements;
    if (setup->buffer_elements < setup->tile_elements)
        workspace->piece_elements = setup->buffer_elements / 2;
    return open_device(workspace, error);
}

void workspace_close(struct workspace *workspace)
{
    const struct backend *backend = workspace->setup.backend;
    struct error ignored;
    for (int i = 0; i < EVENT_COUNT && workspace->event[i]; i++) {
        backend->wait(workspace->event[i], &ignored);
        backend->close_event(workspace->event[i]);
    }
    if (workspace->pinned) {
        backend->unpin(&workspace->host);
        backend->close_memory(&workspace->device);
    }
    buffer_close(&workspace->host);
}

static bool wait_for(struct workspace *workspace, int event, struct error *error)
{
    phase_begin(PHASE_COPY);
    bool ok = workspace->setup.backend->wait(workspace->event[event], error);
    phase_end(workspace->setup.phases, PHASE_COPY);
    return ok;
}

/* Waits until the device's arrays are free. Of the wait, the kernels' own time counts as theirs. */
static bool finish_launch(struct workspace *workspace, struct error *error)
{
    double *seconds = workspace->setup.phases->seconds, before = seconds[PHASE_COPY], kernels;
    if (!workspace->launched)
        return true;
    workspace->launched = false;
    if (!wait_for(workspace, workspace->mapped ? EVENT_DOWNLOADED : EVENT_COMPUTED, error) ||
        !workspace->setup.backend->elapsed(workspace->event[EVENT_LAUNCHED],
                                           workspace->event[EVENT_COMPUTED], &kernels, error))
        return false;
    seconds[PHASE_COPY] = MAX(seconds[PHASE_COPY] - kernels, before);
    seconds[PHASE_KERNEL] += kernels;
    return true;
}

/* Reads a slab of an input piece by piece, and queues the uploads. */
static bool upload(struct workspace *workspace, int input, const struct box *slab,
                   struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    struct uploader *uploader = &workspace->uploader[input];
    struct grid pieces = grid_of_slabs(slab, workspace->piece_elements);
    uploader->to = (char *)workspace->args.input[input];
    for (uint64_t i = 0; i < pieces.count; i++) {
        struct box piece = grid_box(&pieces, i);
        char *room;
        size_t bytes;
        if (!uploader_room(uploader, &room, &bytes, error) ||
            !setup->read(setup->context, input, &piece, room, error) ||
            !finish_launch(workspace, error) ||
            !uploader_advance(uploader, box_count(&piece) * item_bytes(workspace, input), error) ||
            !uploader_flush(uploader, error))
            return false;
    }
    return true;
}

static bool place_decoded(struct workspace *workspace, const struct box *tile,
                          const struct box *slab, struct error *error)
{
    for (int i = 0; i < 2; i++) {
        if (!workspace->decoded[i].data)
            continue;
        const struct placement placement = placement_of(&workspace->decoded[i], tile, slab);
        if (!workspace->setup.backend->place(&placement, (void *)workspace->args.input[i], error))
            return false;
    }
    return true;
}

static bool run_on_device(struct workspace *workspace, const struct box *tile,
                          const struct box *slab, void *mapped, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    const struct kernel_args *args = &workspace->args;
    struct event *uploaded = NULL, **event = workspace->event;
    for (int i = 0; i < args->task->inputs && i < 2; i++) {
        if (workspace->decoded[i].data)
            continue;
        if (!upload(workspace, i, slab, error))
            return false;
        uploaded = workspace->uploader[i].last;
    }
    if (!finish_launch(workspace, error))
        return false;
    phase_begin(PHASE_COPY);
    spin_lock(&queue_turn);
    bool ok = (!uploaded || backend->follow(QUEUE_COMPUTE, uploaded, error)) &&
              backend->mark(QUEUE_COMPUTE, event[EVENT_LAUNCHED], error) &&
              place_decoded(workspace, tile, slab, error) && backend->launch(args, error) &&
              backend->mark(QUEUE_COMPUTE, event[EVENT_COMPUTED], error) &&
              (!mapped || (backend->follow(QUEUE_DOWNLOAD, event[EVENT_COMPUTED], error) &&
                           backend->copy(QUEUE_DOWNLOAD, mapped, args->mapped,
                                         mapped_bytes(workspace, args->count), error) &&
                           backend->mark(QUEUE_DOWNLOAD, event[EVENT_DOWNLOADED], error)));
    spin_unlock(&queue_turn);
    phase_end(workspace->setup.phases, PHASE_COPY);
    workspace->launched = ok;
    return ok;
}

static bool run_on_host(struct workspace *workspace, const struct box *slab, void *mapped,
                        struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    for (int i = 0; i < setup->task->inputs; i++)
        if (!setup->read(setup->context, i, slab, workspace->input[i], error))
            return false;
    struct kernel_args args = workspace->args;
    args.input[0] = workspace->input[0];
    args.input[1] = workspace->input[1];
    args.mapped = mapped;
    args.totals = &workspace->totals;
    phase_begin(PHASE_KERNEL);
    bool ok = backend_cpu.launch(&args, error);
    phase_end(setup->phases, PHASE_KERNEL);
    return ok;
}

/* Where a tile may be read in pieces, the host takes them as small as suits its caches. */
static size_t slab_elements(const struct workspace *workspace)
{
    const struct workspace_setup *setup = &workspace->setup;
    if (!workspace->on_host || setup->buffer_elements >= setup->tile_elements)
        return workspace->launch_elements;
    size_t best = setup->planes ? backend_cpu.cells_buffer_bytes : backend_cpu.buffer_bytes;
    return MIN(setup->buffer_elements,
               best / (item_bytes(workspace, 0) + item_bytes(workspace, 1)));
}

bool workspace_run(struct workspace *workspace, const struct box *tile,
                   const struct cell_target *target, struct error *error)
{
    struct kernel_args *args = &workspace->args;
    struct grid slabs = grid_of_slabs(tile, slab_elements(workspace));
    const bool on_device = workspace_uses_device(workspace);
    size_t done = 0;
    for (int i = 0; i < 2 && workspace->on_host; i++)
        if (!uploader_drain(&workspace->uploader[i], error))
            return false;
    for (uint64_t i = 0; i < slabs.count; i++) {
        struct box slab = grid_box(&slabs, i);
        struct axes axes;
        args->count = box_count(&slab);
        args->axes = NULL;
        if (target) {
            axes = axes_of(&slab, target->reduced);
            args->axes = &axes;
            args->cells = on_device ? target->cells : target->host_cells;
            args->first_cell = target->first + axes_first_cell(&slab, tile, target->reduced);
            args->locks = target->locks;
        } else {
            if (workspace->uncarried + args->count > MAX_LAUNCH_ELEMENTS &&
                !workspace_drain(workspace, error))
                return false;
            workspace->uncarried += args->count;
        }
        char *mapped =
            workspace->mapped ? (char *)workspace->mapped + mapped_bytes(workspace, done) : NULL;
        bool ok = on_device ? run_on_device(workspace, tile, &slab, mapped, error)
                            : run_on_host(workspace, &slab, mapped, error);
        args->axes = NULL;
        if (!ok)
            return false;
        done += args->count;
    }
    return true;
}

/* Moves the device's totals into the host's.
 */
static bool land_totals(struct workspace *workspace, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    struct totals *on_device = workspace->args.totals;
    struct event *landed = workspace->event[EVENT_LANDED];
    spin_lock(&queue_turn);
    bool ok =
        backend->copy(QUEUE_COMPUTE, workspace->landed, on_device, sizeof *on_device, error) &&
        backend->zero(on_device, sizeof *on_device, error) &&
        backend->mark(QUEUE_COMPUTE, landed, error);
    spin_unlock(&queue_turn);
    if (!ok || !finish_launch(workspace, error) || !wait_for(workspace, EVENT_LANDED, error))
        return false;
    totals_merge(&workspace->totals, workspace->landed);
    return true;
}

bool workspace_drain(struct workspace *workspace, struct error *error)
{
    bool has_totals = workspace->uncarried > 0;
    workspace->uncarried = 0;
    if (workspace->setup.backend->is_device)
        return (has_totals ? land_totals(workspace, error) : finish_launch(workspace, error)) &&
               uploader_drain(&workspace->uploader[0], error) &&
               uploader_drain(&workspace->uploader[1], error);
    if (has_totals)
        totals_carry(&workspace->totals);
    return true;
}

bool workspace_fetch(struct workspace *workspace, const struct cells *from, const struct cells *to,
                     size_t count, bool merge, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    const plane_set planes = cells_planes(from);
    const size_t words =
        ((char *)workspace->landed - (char *)workspace->host.data) / sizeof(uint64_t);
    const size_t room = words / MAX(__builtin_popcount(planes), 1);
    const struct cells pinned = cells_in(workspace->host.data, planes, room);
    bool ok = true;
    for (size_t first = 0; ok && planes && first < count; first += room) {
        const struct cells source = cells_from(from, first), target = cells_from(to, first);
        size_t bytes = MIN(room, count - first) * sizeof(uint64_t);
        phase_begin(PHASE_COPY);
        spin_lock(&queue_turn);
        for (int p = 0; ok && p < PLANE_COUNT; p++)
            ok = !source.plane[p] ||
                 backend->copy(QUEUE_COMPUTE, pinned.plane[p], source.plane[p], bytes, error);
        ok = ok && backend->mark(QUEUE_COMPUTE, workspace->event[EVENT_DOWNLOADED], error);
        spin_unlock(&queue_turn);
        ok = ok && backend->wait(workspace->event[EVENT_DOWNLOADED], error);
        if (ok && merge)
            cpu_kernels()->merge(&target, &pinned, bytes / sizeof(uint64_t));
        for (int p = 0; ok && !merge && p < PLANE_COUNT; p++)
            if (target.plane[p])
                memcpy(target.plane[p], pinned.plane[p], bytes);
        phase_end(workspace->setup.phases, PHASE_COPY);
    }
    return ok;
}
