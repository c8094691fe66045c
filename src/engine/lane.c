#include "src/engine/lane.h"

#include "src/core/dtype.h"
#include "src/core/totals.h"

#include <sys/param.h>

/* A file is read twice as fast into memory that stays in the core's cache, but a tile that small
 * would spend its time in calls to the device. So a tile travels in pieces. PCIe rests for a few
 * microseconds after each, which rules out smaller ones. */
#define PIECE_BYTES (2 * MIB)

/* Where only pieces are pinned, a larger tile is as quick to set up and waits for fewer kernels. */
#define PIECEWISE_TILE_BYTES (8 * PIECE_BYTES)

/* Along axes each tile costs time per cell, so tiles are larger than the CPU's cache would like. */
#define AXES_TILE_BYTES (4 * MIB)

/* No other input is cut: a chunk would be decoded again, libhdf5 costs time per call, and a
 * generated tile is stored from its buffer. */
static bool travels_in_pieces(const struct job *job, int input)
{
    return job->session->backend->send && input < job->request->operation.inputs &&
           job->input[input].dataset.path == READ_CONTIGUOUS;
}

uint64_t lane_tile_bytes(const struct job *job)
{
    uint64_t usual = job->session->backend->tile_bytes;
    if (job->along_axes)
        return MAX(usual, AXES_TILE_BYTES);
    bool only_pieces = !job->task.keep_mapped;
    for (int i = 0; i < job->task.inputs; i++)
        only_pieces = only_pieces && travels_in_pieces(job, i);
    return only_pieces ? PIECEWISE_TILE_BYTES : usual;
}

/* Per element of a tile; for TILE_PARTIALS, per cell. */
static size_t buffer_item_bytes(const struct job *job, int buffer)
{
    const struct task *task = &job->task;
    if (buffer == TILE_PARTIALS)
        return job->along_axes ? sizeof(struct partial) : 0;
    if (buffer == TILE_MAPPED)
        return task->keep_mapped ? dtype_size(task->mapped.type) : 0;
    return buffer < task->inputs ? dtype_size(task->input[buffer].type) : 0;
}

static size_t finished_cell_bytes(const struct job *job)
{
    return job->along_axes ? dtype_size(job->output.format.encoding.type) : 0;
}

void lane_measure(const struct job *job, struct plan_request *request)
{
    const struct output_format *format = &job->output.format;
    for (int i = 0; i < TILE_PARTIALS; i++) {
        request->element_bytes += buffer_item_bytes(job, i);
        request->item_bytes = MAX(request->item_bytes, buffer_item_bytes(job, i));
    }
    request->cell_bytes += buffer_item_bytes(job, TILE_PARTIALS) + finished_cell_bytes(job);
    for (int i = 0; i < 2; i++)
        request->lane_bytes += reader_bytes(&job->input[i]);
    if (format->chunked) {
        request->lane_bytes += encoder_bytes(format);
        request->cell_bytes += encoder_element_bytes(format);
    }
}

bool lane_open(struct lane *lane, struct lane_shared *shared, struct error *error)
{
    const struct job *job = shared->job;
    const struct plan *plan = &job->plan;
    const struct session *session = job->session;
    struct buffer shown[TILE_BUFFERS]; /* the part of each that the back end will see */
    bool ok = true;
    lane->shared = shared;
    for (int i = 0; ok && i < TILE_BUFFERS; i++) {
        size_t items = i == TILE_PARTIALS ? plan->tile_cells : plan->tile_elements;
        ok = buffer_open(&lane->buffer[i], items * buffer_item_bytes(job, i), error);
        shown[i] = lane->buffer[i];
        if (travels_in_pieces(job, i) && !job->along_axes)
            shown[i].bytes = MIN(shown[i].bytes, 2 * PIECE_BYTES);
    }
    for (int i = 0; ok && i < job->request->operation.inputs; i++)
        ok = reader_open(&lane->reader[i], &job->input[i], &lane->phases, error);
    return ok && buffer_open(&lane->cells, plan->tile_cells * finished_cell_bytes(job), error) &&
           (!job->request->output ||
            writer_open(&lane->writer, &shared->gather, plan->tile_cells, error)) &&
           session->backend->open(session->mine.device, &job->task, shown, plan->tile_elements,
                                  &lane->workspace, error);
}

void lane_close(struct lane *lane)
{
    if (!lane->shared)
        return;
    lane->shared->job->session->backend->close(lane->workspace);
    writer_close(&lane->writer);
    for (int i = 0; i < 2; i++)
        reader_close(&lane->reader[i]);
    buffer_close(&lane->cells);
    for (int i = 0; i < TILE_BUFFERS; i++)
        buffer_close(&lane->buffer[i]);
}

void lane_take_core(struct lane *lane)
{
    while (sem_wait(&lane->shared->cores) != 0)
        continue;
}

void lane_give_core(struct lane *lane)
{
    sem_post(&lane->shared->cores);
}

static void generate(struct lane *lane, const struct box *box, char *data)
{
    const struct job *job = lane->shared->job;
    phase_begin(PHASE_READ);
    for (struct runs run = runs_of(box, &job->region, box); runs_next(&run);)
        pattern_fill(&job->pattern, run.from, run.length,
                     data + run.to * dtype_size(job->pattern.type));
    phase_end(&lane->phases, PHASE_READ);
}

static bool fill(struct lane *lane, int input, const struct box *box, void *data,
                 struct error *error)
{
    if (lane->shared->job->request->operation.inputs > 0)
        return reader_read(&lane->reader[input], box, data, error);
    generate(lane, box, data);
    return true;
}

/* Pieces take turns in two places at the front of the buffer: one is filled while the other is
 * copied. A lane that keeps its tiles puts each piece in its own place instead. */
static bool send_pieces(struct lane *lane, int input, const struct box *box, struct error *error)
{
    const struct job *job = lane->shared->job;
    size_t item = dtype_size(job->task.input[input].type), offset = 0;
    struct grid pieces =
        grid_of_slabs(box, travels_in_pieces(job, input) ? PIECE_BYTES / item : UINT64_MAX);
    for (uint64_t i = 0; i < pieces.count; i++) {
        struct box piece = grid_box(&pieces, i);
        size_t bytes = box_count(&piece) * item;
        size_t place = lane->keeps_tiles ? offset : i % 2 * box_count(&pieces.first) * item;
        char *data = (char *)lane->buffer[input].data + place;
        if (!fill(lane, input, &piece, data, error))
            return false;
        phase_begin(PHASE_COPY);
        bool ok = job->session->backend->send(lane->workspace, input, offset, data, bytes, error);
        phase_end(&lane->phases, PHASE_COPY);
        if (!ok)
            return false;
        offset += bytes;
    }
    return true;
}

static bool load(struct lane *lane, const struct box *box, struct error *error)
{
    const struct job *job = lane->shared->job;
    bool ok = true;
    for (int i = 0; ok && i < job->task.inputs; i++)
        ok = job->session->backend->send ? send_pieces(lane, i, box, error)
                                         : fill(lane, i, box, lane->buffer[i].data, error);
    return ok;
}

bool lane_recall(struct lane *lane, const struct box *box, struct error *error)
{
    if (lane->keeps_tiles || !travels_in_pieces(lane->shared->job, TILE_FIRST))
        return true;
    /* Data that needs this once tends to need it for every tile. */
    lane->keeps_tiles = true;
    return fill(lane, TILE_FIRST, box, lane->buffer[TILE_FIRST].data, error);
}

static bool results_fit(const struct job *job, const struct totals *totals, struct error *error)
{
    enum dtype type = job->task.mapped.type;
    const struct operand *a = &job->input[0].name, *b = &job->input[1].name;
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
    return FAIL_WITHIN(error, "%s:%s and %s:%s", a->file, a->dataset, b->file, b->dataset);
}

bool lane_compute(struct lane *lane, const struct box *box, const struct axes *axes,
                  struct error *error)
{
    struct lane_shared *shared = lane->shared;
    const struct job *job = shared->job;
    struct tile tile = {box_count(box), axes, {0}};
    struct totals totals;
    for (int i = 0; i < TILE_BUFFERS; i++)
        tile.data[i] = lane->buffer[i].data;
    if (!load(lane, box, error))
        return false;

    /* Only a device's back end has more lanes than cores. */
    lane_give_core(lane);
    bool ok = job->session->backend->run(lane->workspace, &job->task, &tile, &totals, &lane->phases,
                                         error);
    lane_take_core(lane);
    if (!ok || !results_fit(job, &totals, error))
        return false;
    totals_merge(&lane->totals, &totals);
    shared->bytes_done += tile.count * job_element_bytes(job);
    return true;
}

/* Leaves one form of NaN in the file. */
static void replace_spare_nans(const struct encoding *mapped, uint64_t filler, void *data,
                               size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (element_load(mapped->type, data, i) == mapped->marker[0])
            element_store(mapped->type, filler, data, i);
}

static uint64_t digest_of(const struct output_format *format, const struct box *part,
                          const void *data)
{
    uint64_t digest = 0;
    for (struct runs run = runs_of(part, part, &format->shape); runs_next(&run);)
        for (uint64_t i = 0; i < run.length; i++)
            digest ^=
                random_bits(element_load(format->encoding.type, data, run.from + i), run.to + i);
    return digest;
}

bool lane_store(struct lane *lane, const struct box *box, void *data, struct error *error)
{
    struct job *job = lane->shared->job;
    const struct output_format *format = &job->output.format;
    struct box part = box_project(box, &job->region, job->reduced);
    if (!job->request->output) {
        box_copy(&part, dtype_size(format->encoding.type), &part, data, &format->shape,
                 job->outcome.cells);
        return true;
    }
    if (job->request->digest)
        lane->digest ^= digest_of(format, &part, data);
    phase_begin(PHASE_ENCODE);
    if (job->task.keep_mapped && format->encoding.nan_missing)
        replace_spare_nans(&job->task.mapped, encoding_filler(&format->encoding), data,
                           box_count(&part));
    phase_end(&lane->phases, PHASE_ENCODE);
    return writer_write(&lane->writer, &lane->shared->share, &part, data, &lane->phases, error);
}
