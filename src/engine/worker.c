#include "src/engine/worker.h"

#include "src/backend/axes.h"
#include "src/core/dtype.h"
#include "src/reduce/finish.h"

#include <sys/param.h>

/* Per element of the worker's own buffer for results. Cells pass through it as whole words. */
static size_t stored_item_bytes(const struct query *query)
{
    if (query->along_axes)
        return sizeof(uint64_t);
    return query->request->operation.inputs == 0 ? dtype_size(query->pattern.type) : 0;
}

void worker_describe(const struct query *query, struct plan_request *request)
{
    const struct output_format *format = &query->format;
    const struct task *task = &query->task;
    size_t mapped_bytes = task->keep_mapped ? dtype_size(task->mapped.type) : 0;
    request->item_bytes = mapped_bytes;
    request->buffer_item_bytes = query_element_bytes(query);
    request->has_runs = query->request->output && !format->chunked && !query->along_axes;
    for (int i = 0; i < task->inputs; i++)
        request->item_bytes = MAX(request->item_bytes, dtype_size(task->input[i].type));
    for (int i = 0; i < query->request->operation.inputs; i++) {
        const struct read_needs *needs = &query->input[i].needs;
        request->input_chunk[i] = needs->unit.ndim ? &needs->unit : NULL;
        request->whole_tiles |= needs->decodes && (needs->library || needs->irregular);
        request->has_runs |= !needs->decodes;
        request->worker_bytes += reader_bytes(&query->input[i]);
        request->rank_bytes += needs->shared_bytes;
    }
    if (query_has_cells(query))
        request->cell_bytes = accumulators_cell_bytes(&query->reduction);
    else if (query->along_axes)
        return;
    request->stored_item_bytes = mapped_bytes + stored_item_bytes(query);
    if (format->chunked) {
        request->worker_bytes += encoder_bytes(format);
        request->stored_item_bytes += encoder_element_bytes(format);
    }
}

static bool read_input(void *context, int input, const struct box *box, void *data,
                       struct error *error)
{
    struct worker *worker = context;
    return reader_read(&worker->reader[input], box, data, error);
}

/* Copies from the tile that worker_total has generated. */
static bool read_generated(void *context, int input, const struct box *box, void *data,
                           struct error *error)
{
    struct worker *worker = context;
    (void)input, (void)error;
    box_copy(box, dtype_size(worker->shared->query->pattern.type), worker->generated,
             worker->stored.data, box, data);
    return true;
}

bool worker_open(struct worker *worker, struct worker_shared *shared, struct error *error)
{
    const struct query *query = shared->query;
    const struct plan *plan = shared->plan;
    const int inputs = query->request->operation.inputs;
    const size_t stored = shared->stored_elements;
    const struct workspace_setup setup = {
        .backend = shared->backend,
        .task = &query->task,
        .planes = query_has_cells(query) ? query->reduction.planes : 0,
        .tile_elements = plan->tile_elements,
        .buffer_elements = plan->buffer_elements,
        .launch_elements = plan->launch_elements,
        .phases = &worker->phases,
        .read = inputs > 0 ? read_input : read_generated,
        .context = worker,
    };
    bool ok = true;
    worker->shared = shared;
    for (int i = 0; ok && i < inputs; i++)
        ok = reader_open(&worker->reader[i], &query->input[i], &worker->phases, error);
    return ok && buffer_open(&worker->stored, stored * stored_item_bytes(query), error) &&
           (!query->request->output ||
            writer_open(&worker->writer, shared->gather, stored, error)) &&
           workspace_open(&worker->workspace, &setup, error);
}

void worker_close(struct worker *worker)
{
    if (!worker->shared)
        return;
    workspace_close(&worker->workspace);
    accumulators_close(&worker->own);
    recount_close(&worker->recount);
    writer_close(&worker->writer);
    buffer_close(&worker->stored);
    for (int i = 0; i < 2; i++)
        reader_close(&worker->reader[i]);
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

static bool write_box(struct worker *worker, int variable, const struct box *box, const void *data,
                      struct error *error)
{
    const struct query *query = worker->shared->query;
    struct box part = query_result_box(query, box);
    if (query->request->digest)
        worker->digest ^= digest_of(&query->format, variable, &part, data);
    return writer_write(&worker->writer, &worker->shared->share, variable, &part, data,
                        &worker->phases, error);
}

bool worker_add(struct worker *worker, const struct box *tile, const struct cell_target *target,
                struct error *error)
{
    bool ok = workspace_run(&worker->workspace, tile, target, error);
    const uint64_t bytes = box_count(tile) * query_element_bytes(worker->shared->query);
    worker->shared->bytes_done += bytes;
    worker->device_bytes += workspace_uses_device(&worker->workspace) ? bytes : 0;
    return ok;
}

static void generate(struct worker *worker, const struct box *tile)
{
    const struct query *query = worker->shared->query;
    phase_begin(PHASE_READ);
    for (struct runs run = runs_of(tile, &query->region, tile); runs_next(&run);)
        pattern_fill(&query->pattern, run.from, run.length,
                     (char *)worker->stored.data + run.to * dtype_size(query->pattern.type));
    phase_end(&worker->phases, PHASE_READ);
    worker->generated = tile;
}

static bool mapped_values_fit(const struct query *query, const struct totals *totals,
                              struct error *error)
{
    enum dtype type = query->task.mapped.type;
    if (totals->misfits > 0)
        error_set(error, STATUS_FAILED, "a value does not fit in %s; use --dtype %s",
                  dtype_name(type), dtype_name(dtype_wider(type)));
    else if (totals->collisions > 0 && dtype_is_float(type))
        error_set(error, STATUS_FAILED, COLLISION_TEXT);
    else if (totals->collisions > 0)
        error_set(error, STATUS_FAILED,
                  "a result equals the %s value that marks missing ones; use --dtype %s",
                  dtype_name(type), dtype_name(dtype_wider(type)));
    else
        return true;
    query_name_inputs(query, error);
    return false;
}

bool worker_total(struct worker *worker, const struct box *tile, struct error *error)
{
    const struct query *query = worker->shared->query;
    const struct task *task = &query->task;
    struct workspace *workspace = &worker->workspace;
    if (query->request->operation.inputs == 0) {
        generate(worker, tile);
        return worker_add(worker, tile, NULL, error) &&
               write_box(worker, 0, tile, worker->stored.data, error);
    }
    if (!worker_add(worker, tile, NULL, error))
        return false;
    /* Where results are neither kept nor can fail to fit, nothing need wait for them. */
    if (task->map == MAP_NONE || (!task->keep_mapped && dtype_is_float(task->mapped.type)))
        return true;
    return workspace_drain(workspace, error) &&
           mapped_values_fit(query, &workspace->totals, error) &&
           (!task->keep_mapped || write_box(worker, 0, tile, workspace->mapped, error));
}

bool worker_recount(struct worker *worker, const struct box *tile, size_t first,
                    struct recount *recount, struct error *error)
{
    const struct query *query = worker->shared->query;
    void *const *data = worker->workspace.input;
    const struct box cells = box_flatten(tile, query->reduced);
    if (!recount_meets(recount, first, box_count(&cells)))
        return true;
    struct grid pieces = grid_of_slabs(tile, worker->shared->plan->buffer_elements);
    for (uint64_t p = 0; p < pieces.count; p++) {
        const struct box piece = grid_box(&pieces, p);
        const struct axes axes = axes_of(&piece, query->reduced);
        const size_t at = first + axes_first_cell(&piece, tile, query->reduced);
        if (!recount_meets(recount, at, axes.cells.count))
            continue;
        for (int i = 0; i < query->task.inputs; i++)
            if (!reader_read(&worker->reader[i], &piece, data[i], error))
                return false;
        phase_begin(PHASE_COMBINE);
        recount_take(recount, &query->task, &axes, at, data[0], data[1]);
        phase_end(&worker->phases, PHASE_COMBINE);
    }
    return true;
}

static void keep_for_printing(struct worker *worker, const struct accumulators *accumulators,
                              int figure, size_t first, const struct box *box,
                              const struct box *part)
{
    const struct query *query = worker->shared->query;
    const struct box all = box_flatten(&query->region, query->reduced);
    struct printed_cell *printed = worker->shared->printed + figure * box_count(&all);
    for (struct runs run = runs_of(part, box, &all); runs_next(&run);) {
        for (size_t i = 0, cell = first + run.from; i < run.length; i++, cell++)
            printed[run.to + i] = (struct printed_cell){accumulators->finished[figure][cell],
                                                        accumulators->state[cell] >> figure & 1};
    }
}

PORTABLE void narrow_as(enum dtype type, const uint64_t *words, size_t count, void *elements,
                        size_t at)
{
    for (size_t i = 0; i < count; i++)
        element_store(type, words[i], elements, at + i);
}

/* Copies `part` from words that are stored as `box`, and cuts each down to an element. */
static void narrow(const uint64_t *words, const struct box *box, const struct box *part,
                   size_t item_bytes, void *elements)
{
    for (struct runs run = runs_of(part, box, part); runs_next(&run);) {
        if (item_bytes == 8)
            narrow_as(DTYPE_UINT64, words + run.from, run.length, elements, run.to);
        else if (item_bytes == 4)
            narrow_as(DTYPE_UINT32, words + run.from, run.length, elements, run.to);
        else if (item_bytes == 2)
            narrow_as(DTYPE_UINT16, words + run.from, run.length, elements, run.to);
        else
            narrow_as(DTYPE_UINT8, words + run.from, run.length, elements, run.to);
    }
}

bool worker_store_cells(struct worker *worker, const struct accumulators *accumulators,
                        size_t first, const struct box *box, const struct box *part,
                        struct error *error)
{
    const struct query *query = worker->shared->query;
    for (int f = 0; f < query->reduction.figures; f++) {
        if (!query->request->output) {
            keep_for_printing(worker, accumulators, f, first, box, part);
            continue;
        }
        phase_begin(PHASE_ENCODE);
        narrow(accumulators->finished[f] + first, box, part,
               dtype_size(query->reduction.result[f].type), worker->stored.data);
        phase_end(&worker->phases, PHASE_ENCODE);
        if (!write_box(worker, f, part, worker->stored.data, error))
            return false;
    }
    return true;
}
