#include "src/backend/workspace.h"

#include "src/backend/axes.h"
#include "src/backend/locks.h"

#include <sys/param.h>

enum { ALIGNMENT = 256 };

/* Cells come down through the pinned buffer, so it has at least this size. */
#define LEAST_FETCH_BYTES (64 * KIB)

/* Threads take turns to queue work. Meeting at the driver's own lock would put them to sleep, and
 * waking one takes as long as a piece's copy. It also keeps others' kernels from coming between the
 * two events that time one. */
static struct spin_lock turn;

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
    if (setup->buffer_elements < setup->tile_elements) {
        size_t best = backend->tile_bytes / (item_bytes(workspace, 0) + item_bytes(workspace, 1));
        workspace->piece_elements = setup->buffer_elements / 2;
        workspace->launch_elements = MIN(setup->tile_elements, best);
    }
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

/* Reads a slab of an input piece by piece, and queues the uploads. `*last` is the last one's. */
static bool upload(struct workspace *workspace, int input, const struct box *slab,
                   struct event **last, struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    const struct backend *backend = setup->backend;
    const size_t item = item_bytes(workspace, input);
    const unsigned halves = setup->buffer_elements / workspace->piece_elements > 1 ? 2 : 1;
    struct grid pieces = grid_of_slabs(slab, workspace->piece_elements);
    char *to = (char *)workspace->args.input[input];
    for (uint64_t i = 0; i < pieces.count; i++) {
        struct box piece = grid_box(&pieces, i);
        size_t bytes = box_count(&piece) * item, half = workspace->uploads[input]++ % halves;
        char *from = (char *)workspace->input[input] + half * workspace->piece_elements * item;
        int event = EVENT_UPLOADED + 2 * input + (int)half;
        if (!wait_for(workspace, event, error) ||
            !setup->read(setup->context, input, &piece, from, error) ||
            !finish_launch(workspace, error))
            return false;
        *last = workspace->event[event];
        phase_begin(PHASE_COPY);
        spin_lock(&turn);
        bool ok = backend->copy(QUEUE_UPLOAD, to, from, bytes, error) &&
                  backend->mark(QUEUE_UPLOAD, *last, error);
        spin_unlock(&turn);
        phase_end(setup->phases, PHASE_COPY);
        if (!ok)
            return false;
        to += bytes;
    }
    return true;
}

static bool run_on_device(struct workspace *workspace, const struct box *slab, void *mapped,
                          struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    const struct kernel_args *args = &workspace->args;
    struct event *uploaded = NULL, **event = workspace->event;
    for (int i = 0; i < args->task->inputs; i++)
        if (!upload(workspace, i, slab, &uploaded, error))
            return false;
    phase_begin(PHASE_COPY);
    spin_lock(&turn);
    bool ok = backend->follow(QUEUE_COMPUTE, uploaded, error) &&
              backend->mark(QUEUE_COMPUTE, event[EVENT_LAUNCHED], error) &&
              backend->launch(args, error) &&
              backend->mark(QUEUE_COMPUTE, event[EVENT_COMPUTED], error) &&
              (!mapped || (backend->follow(QUEUE_DOWNLOAD, event[EVENT_COMPUTED], error) &&
                           backend->copy(QUEUE_DOWNLOAD, mapped, args->mapped,
                                         mapped_bytes(workspace, args->count), error) &&
                           backend->mark(QUEUE_DOWNLOAD, event[EVENT_DOWNLOADED], error)));
    spin_unlock(&turn);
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
    workspace->args.mapped = mapped;
    phase_begin(PHASE_KERNEL);
    bool ok = setup->backend->launch(&workspace->args, error);
    phase_end(setup->phases, PHASE_KERNEL);
    return ok;
}

bool workspace_run(struct workspace *workspace, const struct box *tile,
                   const struct cell_target *target, struct error *error)
{
    struct kernel_args *args = &workspace->args;
    struct grid slabs = grid_of_slabs(tile, workspace->launch_elements);
    size_t done = 0;
    for (uint64_t i = 0; i < slabs.count; i++) {
        struct box slab = grid_box(&slabs, i);
        struct axes axes;
        args->count = box_count(&slab);
        args->axes = NULL;
        if (target) {
            axes = axes_of(&slab, target->reduced);
            args->axes = &axes;
            args->cells = target->cells;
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
        bool ok = workspace->setup.backend->is_device
                      ? run_on_device(workspace, &slab, mapped, error)
                      : run_on_host(workspace, &slab, mapped, error);
        args->axes = NULL;
        if (!ok)
            return false;
        done += args->count;
    }
    return true;
}

/* Moves the device's totals into the host's. It borrows an upload's event, which it leaves passed.
 */
static bool land_totals(struct workspace *workspace, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    struct totals *on_device = workspace->args.totals;
    struct event *landed = workspace->event[EVENT_UPLOADED];
    spin_lock(&turn);
    bool ok =
        backend->copy(QUEUE_COMPUTE, workspace->landed, on_device, sizeof *on_device, error) &&
        backend->zero(on_device, sizeof *on_device, error) &&
        backend->mark(QUEUE_COMPUTE, landed, error);
    spin_unlock(&turn);
    if (!ok || !finish_launch(workspace, error) || !wait_for(workspace, EVENT_UPLOADED, error))
        return false;
    totals_merge(&workspace->totals, workspace->landed);
    return true;
}

bool workspace_drain(struct workspace *workspace, struct error *error)
{
    bool has_totals = workspace->uncarried > 0;
    workspace->uncarried = 0;
    if (workspace->setup.backend->is_device)
        return has_totals ? land_totals(workspace, error) : finish_launch(workspace, error);
    if (has_totals)
        totals_carry(&workspace->totals);
    return true;
}

bool workspace_fetch(struct workspace *workspace, const struct cells *from, const struct cells *to,
                     size_t count, struct error *error)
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
        spin_lock(&turn);
        for (int p = 0; ok && p < PLANE_COUNT; p++)
            ok = !source.plane[p] ||
                 backend->copy(QUEUE_COMPUTE, pinned.plane[p], source.plane[p], bytes, error);
        ok = ok && backend->mark(QUEUE_COMPUTE, workspace->event[EVENT_DOWNLOADED], error);
        spin_unlock(&turn);
        ok = ok && backend->wait(workspace->event[EVENT_DOWNLOADED], error);
        for (int p = 0; ok && p < PLANE_COUNT; p++)
            if (target.plane[p])
                memcpy(target.plane[p], pinned.plane[p], bytes);
        phase_end(workspace->setup.phases, PHASE_COPY);
    }
    return ok;
}
