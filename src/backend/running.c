#include "src/backend/running.h"

#include "kernels/common/finishing.h"
#include "src/backend/cpu/kernels.h"

#include <sys/param.h>

static bool wait_for(struct workspace *workspace, int event, struct error *error)
{
    phase_begin(PHASE_COPY);
    bool ok =
        workspace->setup.backend->wait(workspace->setup.backend, workspace->event[event], error);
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
    if (!wait_for(workspace, workspace->written ? EVENT_DOWNLOADED : EVENT_COMPUTED, error) ||
        !workspace->setup.backend->elapsed(workspace->setup.backend,
                                           workspace->event[EVENT_LAUNCHED],
                                           workspace->event[EVENT_COMPUTED], &kernels, error))
        return false;
    seconds[PHASE_COPY] = MAX(seconds[PHASE_COPY] - kernels, before);
    seconds[PHASE_KERNEL] += kernels;
    return true;
}

/* Four pieces or more go into a half of the buffer, so that it is nearly full whatever the shape of
 * the rows. But an array that is transposed, for one, takes a read for each of its rows in each
 * piece. */
static size_t piece_elements(const struct workspace_setup *setup, int array)
{
    const bool is_plain = view_is_plain(&setup->computation->array[array].view);
    return divide_up(workspace_half_elements(setup),
                     workspace_reads_in_pieces(setup) && is_plain ? 4 : 1);
}

/* Reads what a slab sees of an array, and queues the uploads. */
static bool upload(struct workspace *workspace, int array, const struct box *slab,
                   struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    const struct box own = computation_own_box(setup->computation, array, slab);
    const struct grid pieces = grid_of_slabs(&own, piece_elements(setup, array));
    const size_t item = workspace_item_bytes(workspace, array),
                 most = box_count(&pieces.first) * item;
    struct uploader *uploader = &workspace->uploader;
    uploader->to = workspace->device_addresses.array[array];
    for (uint64_t i = 0; i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        const size_t bytes = box_count(&piece) * item;
        char *room;
        size_t left;
        if (!uploader_room(uploader, &room, &left, error) ||
            !setup->read(setup->context, array, &piece, room, error))
            return false;
        const bool sends = i + 1 == pieces.count || left - bytes < most;
        if ((sends && !finish_launch(workspace, error)) ||
            !uploader_advance(uploader, bytes, error) ||
            (sends && !uploader_flush(uploader, error)))
            return false;
    }
    return true;
}

static bool is_on_device(const struct workspace *workspace, int array)
{
    return workspace->decoded[array].data || workspace->device_addresses.gathered[array];
}

/* Puts together what a slab sees of an array that is on the device already. */
static bool place(struct workspace *workspace, int array, const struct box *tile,
                  const struct box *slab, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    const struct computation *computation = workspace->setup.computation;
    const struct addresses *addresses = &workspace->device_addresses;
    const struct view *view = &computation->array[array].view;
    const struct box whole = computation_view_box(computation, array, tile),
                     part = computation_view_box(computation, array, slab);
    if (addresses->gathered[array])
        return device_array_gather(backend, QUEUE_COMPUTE, addresses->gathered[array], view, &part,
                                   addresses->array[array], error);
    const struct placement placement =
        placement_of(&workspace->decoded[array], view, &whole, &part);
    return backend->place(backend, &placement, addresses->array[array], error);
}

/* Points the kernels at the arrays that lie on the device just as the slab sees them. A comparison
 * may overwrite what it is given. */
static void find_in_place(const struct computation *computation, const struct box *slab,
                          struct addresses *addresses)
{
    for (int i = 0; i < computation->arrays && !(computation->task.keeps & KEEP_DIFFERENCES); i++) {
        if (!addresses->gathered[i])
            continue;
        const struct box part = computation_view_box(computation, i, slab);
        void *found = device_array_find(addresses->gathered[i], &computation->array[i].view, &part);
        addresses->array[i] = found ? found : addresses->array[i];
    }
}

/* Those that were not found in place. */
static bool place_all(struct workspace *workspace, const struct addresses *found,
                      const struct box *tile, const struct box *slab, struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < workspace->setup.computation->arrays; i++)
        ok = !is_on_device(workspace, i) ||
             found->array[i] != workspace->device_addresses.array[i] ||
             place(workspace, i, tile, slab, error);
    return ok;
}

/* Runs the program alone. */
static bool evaluate(const struct backend *backend, struct kernel_args args, struct error *error)
{
    struct task none = *args.task;
    none.inputs = 0;
    args.task = &none;
    return !args.program || backend->launch(backend, &args, error);
}

/* A single cell whose sums only cells can keep has its positions found as a whole array has. */
static bool evaluate_and_search(const struct backend *backend, struct kernel_args args,
                                struct error *error)
{
    const struct task extremes = {
        1, {args.task->input[0]}, .keeps = KEEP_EXTREMES | KEEP_POSITIONS};
    args.task = &extremes;
    return backend->launch(backend, &args, error);
}

/* A slab, with the arrays that the kernels see. */
struct launching {
    const struct box *tile, *slab;
    const struct cell_target *target;
    struct program_args program;
    struct kernel_args args;
};

static bool launch(const struct backend *backend, const struct addresses *addresses,
                   const struct launching *launching, struct error *error)
{
    const struct kernel_args *whole = &launching->args;
    const struct cell_target *target = launching->target;
    if (!target)
        return backend->launch(backend, whole, error);
    bool ok = (whole->task->keeps & KEEP_POSITIONS ? evaluate_and_search : evaluate)(backend,
                                                                                     *whole, error);
    for (struct cell_runs run = {&target->map, launching->tile, launching->slab, .done = 0};
         ok && cell_runs_next(&run);) {
        struct kernel_args args = cell_run_arguments(&run, whole, addresses->map_table);
        args.cells = backend->is_device ? target->cells : target->host_cells;
        args.counting = backend->is_device ? target->counting : target->host_counting;
        args.locks = target->locks;
        ok = backend->launch(backend, &args, error);
    }
    return ok;
}

static bool run_on_device(struct workspace *workspace, struct launching *launching, void *written,
                          struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    const struct computation *computation = workspace->setup.computation;
    struct event *uploaded = NULL, **event = workspace->event;
    for (int i = 0; i < computation->arrays; i++) {
        if (is_on_device(workspace, i) || workspace_item_bytes(workspace, i) == 0)
            continue;
        if (!upload(workspace, i, launching->slab, error))
            return false;
        uploaded = workspace->uploader.last;
    }
    if (!finish_launch(workspace, error))
        return false;
    /* The program can store the first slab of a tile that stays on the device in its place. */
    struct addresses addresses = workspace->device_addresses;
    const bool is_in_place = written && written == workspace->setup.kept;
    if (is_in_place)
        addresses.store[computation->written] = written;
    find_in_place(computation, launching->slab, &addresses);
    computation_arguments(computation, &addresses, launching->slab, &launching->program,
                          &launching->args);
    launching->args.scratch = workspace->scratch;
    launching->args.totals = workspace->device_totals;
    phase_begin(PHASE_COPY);
    spin_lock(backend->turn);
    bool ok =
        (!uploaded || backend->follow(backend, QUEUE_COMPUTE, uploaded, error)) &&
        backend->mark(backend, QUEUE_COMPUTE, event[EVENT_LAUNCHED], error) &&
        place_all(workspace, &addresses, launching->tile, launching->slab, error) &&
        launch(backend, &workspace->device_addresses, launching, error) &&
        backend->mark(backend, QUEUE_COMPUTE, event[EVENT_COMPUTED], error) &&
        (!written ||
         (backend->follow(backend, QUEUE_DOWNLOAD, event[EVENT_COMPUTED], error) &&
          (is_in_place ||
           backend->copy(backend, QUEUE_DOWNLOAD, written, addresses.store[computation->written],
                         workspace_written_bytes(workspace, launching->args.count), error)) &&
          backend->mark(backend, QUEUE_DOWNLOAD, event[EVENT_DOWNLOADED], error)));
    spin_unlock(backend->turn);
    phase_end(workspace->setup.phases, PHASE_COPY);
    workspace->launched = ok;
    return ok;
}

static bool read_to_host(struct workspace *workspace, struct launching *launching, void *written,
                         struct error *error)
{
    const struct workspace_setup *setup = &workspace->setup;
    struct addresses addresses = workspace->host_addresses;
    for (int i = 0; i < setup->computation->arrays; i++)
        if (workspace_item_bytes(workspace, i) > 0 &&
            !setup->read(setup->context, i, launching->slab, addresses.array[i], error))
            return false;
    if (written)
        addresses.store[setup->computation->written] = written;
    computation_arguments(setup->computation, &addresses, launching->slab, &launching->program,
                          &launching->args);
    return true;
}

static bool run_on_host(struct workspace *workspace, struct launching *launching, void *written,
                        struct error *error)
{
    if (!read_to_host(workspace, launching, written, error))
        return false;
    launching->args.totals = workspace->totals;
    phase_begin(PHASE_KERNEL);
    bool ok = launch(&backend_cpu, &workspace->host_addresses, launching, error);
    phase_end(workspace->setup.phases, PHASE_KERNEL);
    return ok;
}

bool workspace_load(struct workspace *workspace, const struct box *slab, struct kernel_args *loaded,
                    struct error *error)
{
    struct launching launching = {.slab = slab};
    struct totals ignored = {0};
    if (!read_to_host(workspace, &launching, NULL, error))
        return false;
    launching.args.totals = &ignored;
    *loaded = (struct kernel_args){.task = launching.args.task, .count = launching.args.count};
    memcpy(loaded->input, launching.args.input, sizeof loaded->input);
    return evaluate(&backend_cpu, launching.args, error);
}

/* Where a tile may be read in pieces, the host takes them as small as suits its caches. */
static size_t slab_elements(const struct workspace *workspace)
{
    const struct workspace_setup *setup = &workspace->setup;
    if (!workspace->on_host || !workspace_reads_in_pieces(setup))
        return workspace->launch_elements;
    size_t best = setup->planes ? backend_cpu.cells_buffer_bytes : backend_cpu.buffer_bytes;
    return MIN(setup->buffer_elements, best / computation_element_bytes(setup->computation));
}

static bool run_slab(struct workspace *workspace, struct launching *launching, size_t done,
                     struct error *error)
{
    const size_t count = box_count(launching->slab);
    char *written = workspace->written
                        ? (char *)workspace->written + workspace_written_bytes(workspace, done)
                        : NULL;
    if (!launching->target || workspace->setup.computation->program.instructions > 0) {
        if (workspace->uncarried + count > MAX_LAUNCH_ELEMENTS &&
            !workspace_drain(workspace, error))
            return false;
        workspace->uncarried += count;
    }
    workspace->elements_done += count;
    return (workspace_uses_device(workspace) ? run_on_device : run_on_host)(workspace, launching,
                                                                            written, error);
}

bool workspace_run(struct workspace *workspace, const struct box *tile,
                   const struct cell_target *target, struct error *error)
{
    struct box slab;
    struct launching launching = {.tile = tile, .slab = &slab, .target = target};
    size_t done = 0;
    bool ok = workspace->on_host
                  ? !workspace->attached || uploader_drain(&workspace->uploader, error)
                  : workspace_attach(workspace, error);
    for (struct step_ranges part = {.map = target ? &target->map : NULL, .tile = *tile};
         ok && step_ranges_next(&part);) {
        const struct grid slabs = grid_of_slabs(&part.range, slab_elements(workspace));
        for (uint64_t i = 0; ok && i < slabs.count; i++) {
            slab = grid_box(&slabs, i);
            ok = run_slab(workspace, &launching, done, error);
            done += box_count(&slab);
        }
    }
    return ok;
}

/* Moves the device's totals into the host's. */
static bool land_totals(struct workspace *workspace, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    struct totals *on_device = workspace->device_totals;
    struct event *landed = workspace->event[EVENT_LANDED];
    spin_lock(backend->turn);
    bool ok = backend->copy(backend, QUEUE_COMPUTE, workspace->landed, on_device,
                            workspace_totals_bytes(workspace), error) &&
              backend->zero(backend, on_device, workspace_totals_bytes(workspace), error) &&
              backend->mark(backend, QUEUE_COMPUTE, landed, error);
    spin_unlock(backend->turn);
    if (!ok || !finish_launch(workspace, error) || !wait_for(workspace, EVENT_LANDED, error))
        return false;
    for (int i = 0; i < task_totals(&workspace->setup.computation->task); i++)
        totals_merge(&workspace->totals[i], &workspace->landed[i]);
    return true;
}

bool workspace_drain(struct workspace *workspace, struct error *error)
{
    bool has_totals = workspace->uncarried > 0;
    workspace->uncarried = 0;
    if (workspace->attached)
        return (has_totals ? land_totals(workspace, error) : finish_launch(workspace, error)) &&
               uploader_drain(&workspace->uploader, error);
    for (int i = 0; has_totals && i < task_totals(&workspace->setup.computation->task); i++)
        totals_carry(&workspace->totals[i]);
    return true;
}

static bool fetch_in(enum queue queue, struct workspace *workspace, const struct cells *from,
                     const struct cells *to, size_t count, bool merge, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    const plane_set planes = cells_planes(from);
    const size_t words = workspace->fetched.bytes / sizeof(uint64_t);
    const size_t room = words / MAX(__builtin_popcount(planes), 1);
    const struct cells pinned = cells_in(workspace->fetched.data, planes, room);
    bool ok = workspace_attach(workspace, error);
    for (size_t first = 0; ok && planes && first < count; first += room) {
        const struct cells source = cells_from(from, first), target = cells_from(to, first);
        size_t bytes = MIN(room, count - first) * sizeof(uint64_t);
        phase_begin(PHASE_COPY);
        spin_lock(backend->turn);
        for (int p = 0; ok && p < PLANE_COUNT; p++)
            ok = !source.plane[p] ||
                 backend->copy(backend, queue, pinned.plane[p], source.plane[p], bytes, error);
        ok = ok && backend->mark(backend, queue, workspace->event[EVENT_DOWNLOADED], error);
        spin_unlock(backend->turn);
        ok = ok && backend->wait(backend, workspace->event[EVENT_DOWNLOADED], error);
        if (ok && merge)
            cpu_kernels()->merge(&target, &pinned, bytes / sizeof(uint64_t));
        for (int p = 0; ok && !merge && p < PLANE_COUNT; p++)
            if (target.plane[p])
                memcpy(target.plane[p], pinned.plane[p], bytes);
        phase_end(workspace->setup.phases, PHASE_COPY);
    }
    return ok;
}

bool workspace_fetch(struct workspace *workspace, const struct cells *from, const struct cells *to,
                     size_t count, bool merge, struct error *error)
{
    return fetch_in(QUEUE_COMPUTE, workspace, from, to, count, merge, error);
}

static bool fetch_words_in(enum queue queue, struct workspace *workspace, void *from, void *to,
                           size_t count, bool merge, struct error *error)
{
    const plane_set summed = 1u << PLANE_MISSING;
    const struct cells source = cells_in(from, summed, count), target = cells_in(to, summed, count);
    return fetch_in(queue, workspace, &source, &target, count, merge, error);
}

bool workspace_fetch_words(struct workspace *workspace, void *from, void *to, size_t count,
                           bool merge, struct error *error)
{
    return fetch_words_in(QUEUE_COMPUTE, workspace, from, to, count, merge, error);
}

/* The results come down beside the kernels that other workers queue meanwhile. They wait for the
 * tile's uploads too, which pass through the same buffer. */
bool workspace_finish(struct workspace *workspace, const struct finishing *finishing,
                      uint64_t *finished, struct finishing_counts *counts, struct error *error)
{
    const struct backend *backend = workspace->setup.backend;
    struct event *done = workspace->event[EVENT_COMPUTED];
    const size_t bytes = sizeof *counts + finishing->count * sizeof(cell_state);
    spin_lock(backend->turn);
    const bool ok = backend->finish(backend, finishing, error) &&
                    backend->mark(backend, QUEUE_COMPUTE, done, error) &&
                    backend->follow(backend, QUEUE_DOWNLOAD, done, error);
    spin_unlock(backend->turn);
    return ok && uploader_drain(&workspace->uploader, error) &&
           fetch_words_in(QUEUE_DOWNLOAD, workspace, finishing->finished, finished,
                          finishing->count, false, error) &&
           fetch_words_in(QUEUE_DOWNLOAD, workspace, finishing->counts, counts,
                          divide_up(bytes, sizeof(uint64_t)), false, error);
}
