#include "src/engine/worker.h"

#include "src/backend/running.h"
#include "src/engine/faults.h"
#include "src/write/chunk_writer.h"
#include "src/write/precision.h"

#include <stdlib.h>
#include <sys/param.h>

/* Per element of the worker's own buffer for results. Cells pass through it as whole words. */
static size_t stored_item_bytes(const struct query *query)
{
    if (query->along_axes)
        return sizeof(uint64_t);
    return query_generates(query) ? dtype_size(query->pattern.type) : 0;
}

static size_t fetched_bytes(const struct query *query)
{
    return query->request->stage.may_copy_chunks ? encoder_stored_bound(&query->format) : 0;
}

void worker_describe(const struct query *query, struct plan_request *request)
{
    const struct output_format *format = &query->format;
    const struct computation *computation = query->computation;
    const size_t written_bytes = computation_store_bytes(computation, computation->written);
    request->item_bytes = MAX(MAX(computation_widest_array(computation), written_bytes), 1);
    request->buffer_item_bytes +=
        computation_read_bytes(computation) + computation_stored_bytes(computation) - written_bytes;
    request->has_runs |= query->request->output.path && !request_is_read(query->request) &&
                         !request_stays_on_device(query->request) && !format->chunked &&
                         !query->along_axes;
    if (query_has_cells(query))
        request->cell_bytes = accumulators_cell_bytes(&query->reduction);
    else if (query->along_axes)
        return;
    if (!request_stays_on_device(query->request))
        request->stored_item_bytes = written_bytes + stored_item_bytes(query);
    if (format->chunked)
        request->worker_bytes += chunk_writer_bytes(format) + fetched_bytes(query);
    request->stored_item_bytes *= query_chunk_groups(query) * query_chunk_layers(query);
}

static bool read_array(void *context, int array, const struct box *box, void *data,
                       struct error *error)
{
    struct worker *worker = context;
    const struct computation *computation = worker->shared->query->computation;
    const uint64_t *step_at = worker->shared->step_at, origin = *computation->region.start;
    if (!step_at)
        return array_reader_read(&worker->reader[array], box, data, error);
    const struct box own = computation_own_box(computation, array, box);
    const size_t step_bytes =
        box_count(&own) / *own.size * array_element_bytes(&computation->array[array]);
    struct box step = box_flatten(box, 1);
    bool ok = true;
    for (uint64_t i = 0; ok && i < *own.size; i++) {
        *step.start = origin + step_at[*box->start - origin + i];
        ok = array_reader_read(&worker->reader[array], &step, (char *)data + i * step_bytes, error);
    }
    return ok;
}

/* Copies from the tile that worker_total has generated. */
static bool read_generated(void *context, int array, const struct box *box, void *data,
                           struct error *error)
{
    struct worker *worker = context;
    (void)array, (void)error;
    box_copy(box, dtype_size(worker->shared->query->pattern.type), worker->generated,
             worker->stored.data, box, data);
    return true;
}

bool worker_open(struct worker *worker, struct worker_shared *shared, struct error *error)
{
    const struct query *query = shared->query;
    const struct plan *plan = shared->plan;
    const size_t stored = shared->stored_elements;
    worker->shared = shared;
    worker->reader = allocate(query->computation->arrays + 1, sizeof *worker->reader);
    bool ok = device_encoder_open(&worker->encoder, shared->backend, &shared->encoding,
                                  &worker->phases, error);
    if (ok && request_stays_on_device(query->request))
        ok = shared->backend->open_memory(shared->backend, &worker->kept,
                                          plan->tile_elements * output_item_bytes(&query->format),
                                          error);
    const struct workspace_setup setup = {
        .backend = shared->backend,
        .computation = query->computation,
        .resident = shared->resident,
        .planes = query_has_cells(query) ? query->reduction.planes : 0,
        .tile_elements = plan->tile_elements,
        .buffer_elements = plan->buffer_elements,
        .launch_elements = plan->launch_elements,
        .phases = &worker->phases,
        .kept = shared->encoding.keeps_tiles ? worker->encoder.device.data : worker->kept.data,
        .read = query_generates(query) ? read_generated : read_array,
        .context = worker,
    };
    for (int i = 0; ok && i < query->computation->arrays; i++)
        ok = array_reader_open(&worker->reader[i], query, i, &worker->phases, error);
    return ok && buffer_open(&worker->fetched, fetched_bytes(query), error) &&
           buffer_open(&worker->stored, stored * stored_item_bytes(query), error) &&
           (!shared->sink || !shared->sink->open_writer ||
            shared->sink->open_writer(shared->sink, &worker->writer, error)) &&
           workspace_open(&worker->workspace, &setup, error);
}

void worker_close(struct worker *worker)
{
    if (!worker->shared)
        return;
    workspace_close(&worker->workspace);
    if (worker->kept.data)
        worker->shared->backend->close_memory(worker->shared->backend, &worker->kept);
    device_encoder_close(&worker->encoder);
    accumulators_close(&worker->own);
    recount_close(&worker->recount);
    if (worker->writer)
        worker->shared->sink->close_writer(worker->writer);
    buffer_close(&worker->stored);
    buffer_close(&worker->fetched);
    for (int i = 0; i < worker->shared->query->computation->arrays; i++)
        array_reader_close(&worker->reader[i]);
    free(worker->reader);
}

static uint64_t digest_of(const struct output_format *format, int variable, const struct box *part,
                          const void *data)
{
    const enum dtype type = format->variable[variable].encoding.type;
    const uint64_t before = variable * box_count(&format->shape);
    uint64_t digest = 0;
    for (struct runs run = runs_of(part, part, &format->shape); runs_next(&run);)
        for (uint64_t i = 0; i < run.length; i++)
            digest ^= random_bits(element_load(type, data, run.from + i), before + run.to + i);
    return digest;
}

static bool finish_on_host(struct worker *worker, const struct result_box *box, struct error *error)
{
    const struct query *query = worker->shared->query;
    phase_begin(PHASE_ENCODE);
    const bool ok = precision_apply(&query->format.variable[box->variable], box->data,
                                    box_count(&box->box), error);
    phase_end(&worker->phases, PHASE_ENCODE);
    if (ok && query->request->study.digest && query->request->output.path)
        worker->digest ^= digest_of(&query->format, box->variable, &box->box, box->data);
    return ok || query_blame_inputs(query, error);
}

bool worker_write(struct worker *worker, const struct result_box *box, struct error *error)
{
    const struct output_format *format = &worker->shared->query->format;
    struct sink *sink = worker->shared->sink;
    if (box->data != worker->workspace.setup.kept && !finish_on_host(worker, box, error))
        return false;
    if (sink->write_encoded && format->variable->filters.count > 0)
        worker->encoded_chunks += grid_over(&box->box, &format->chunk).count;
    return worker->shared->encoding.batch_chunks > 0
               ? device_encoder_write(&worker->encoder, box, sink, worker->writer, error)
               : sink->write(sink, worker->writer, box, &worker->phases, error);
}

bool worker_flush(struct worker *worker, struct error *error)
{
    const struct sink *sink = worker->shared->sink;
    return !sink || !sink->flush || sink->flush(worker->writer, &worker->phases, error);
}

static bool write_tile(struct worker *worker, const struct box *tile, void *data,
                       struct error *error)
{
    return worker_write(
        worker,
        &(struct result_box){0, query_result_box(worker->shared->query, tile, 0), data, NULL},
        error);
}

/* A fault is found as soon as its totals have reached the host. */
bool worker_add(struct worker *worker, const struct box *tile, const struct cell_target *target,
                struct error *error)
{
    const struct query *query = worker->shared->query;
    struct workspace *workspace = &worker->workspace;
    const uint64_t before = workspace->elements_done;
    bool ok = workspace_run(workspace, tile, target, error);
    const uint64_t bytes = (workspace->elements_done - before) * query_element_bytes(query);
    worker->shared->bytes_done += bytes;
    worker->device_bytes += workspace_uses_device(workspace) ? bytes : 0;
    return ok && faults_check(query, workspace->totals, error);
}

bool worker_drain(struct worker *worker, struct error *error)
{
    return workspace_drain(&worker->workspace, error) &&
           faults_check(worker->shared->query, worker->workspace.totals, error);
}

static void generate(struct worker *worker, const struct box *tile)
{
    const struct query *query = worker->shared->query;
    phase_begin(PHASE_READ);
    for (struct runs run = runs_of(tile, query_region(query), tile); runs_next(&run);)
        pattern_fill(&query->pattern, run.from, run.length,
                     (char *)worker->stored.data + run.to * dtype_size(query->pattern.type));
    phase_end(&worker->phases, PHASE_READ);
    worker->generated = tile;
}

bool worker_total(struct worker *worker, const struct box *tile, struct error *error)
{
    void *written = worker->workspace.written;
    if (query_generates(worker->shared->query)) {
        generate(worker, tile);
        return worker_add(worker, tile, NULL, error) &&
               write_tile(worker, tile, worker->stored.data, error);
    }
    return worker_add(worker, tile, NULL, error) &&
           (!written || (worker_drain(worker, error) && write_tile(worker, tile, written, error)));
}

/* Reads the piece only if the round has any of the cells that it may reach. */
static bool recount_piece(struct worker *worker, struct cell_runs run, struct recount *recount,
                          struct error *error)
{
    struct kernel_args loaded = {0};
    while (cell_runs_next(&run)) {
        if (!recount_meets(recount, run.first_cell,
                           run.map->sparse ? box_count(&run.map->cells) : run.axes.cells.count))
            continue;
        if (!loaded.task && !workspace_load(&worker->workspace, run.slab, &loaded, error))
            return false;
        const struct kernel_args args =
            cell_run_arguments(&run, &loaded, worker->workspace.host_addresses.map_table);
        phase_begin(PHASE_COMBINE);
        recount_take(recount, &args);
        phase_end(&worker->phases, PHASE_COMBINE);
    }
    return true;
}

bool worker_recount(struct worker *worker, const struct box *tile, const struct cell_map *map,
                    struct recount *recount, struct error *error)
{
    bool ok = true;
    for (struct step_ranges part = {.map = map, .tile = *tile}; ok && step_ranges_next(&part);) {
        const struct grid pieces =
            grid_of_slabs(&part.range, worker->shared->plan->buffer_elements);
        for (uint64_t i = 0; ok && i < pieces.count; i++) {
            const struct box piece = grid_box(&pieces, i);
            ok = recount_piece(worker, (struct cell_runs){map, tile, &piece, .done = 0}, recount,
                               error);
        }
    }
    return ok;
}
