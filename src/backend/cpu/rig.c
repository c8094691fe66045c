/* The CPU's benchmark rig. Each thread takes an equal part of the arrays. */
#include "src/backend/rig.h"

#include "src/backend/cpu/kernels.h"
#include "src/core/totals.h"

#include <pthread.h>
#include <stdlib.h>

struct part {
    pthread_t thread;
    const struct task *task; /* null for a baseline */
    enum baseline baseline;
    enum dtype type;
    struct axes axes;
    struct tile tile;
    struct totals totals;
    double value;
};

struct rig {
    int threads;
    struct buffer array[TILE_BUFFERS];
    struct part *parts;
};

static bool open_rig(int threads, size_t bytes, size_t cells, struct rig **opened,
                     struct error *error)
{
    struct rig *rig = *opened = allocate(1, sizeof *rig);
    rig->threads = threads;
    rig->parts = allocate(threads, sizeof *rig->parts);
    for (int i = 0; i < TILE_BUFFERS; i++)
        if (!buffer_open(&rig->array[i],
                         i == TILE_PARTIALS ? cells * sizeof(struct partial) : bytes, error))
            return false;
    return true;
}

static const char *baseline_name(const struct rig *rig, enum baseline baseline)
{
    static const char *const names[BASELINE_COUNT] = {"vector sum", "vector dot", "memcpy"};
    (void)rig;
    return names[baseline];
}

static bool put(struct rig *rig, int array, size_t offset, const void *data, size_t bytes,
                struct error *error)
{
    (void)error;
    memcpy((char *)rig->array[array].data + offset, data, bytes);
    return true;
}

static bool get(struct rig *rig, int array, size_t offset, void *data, size_t bytes,
                struct error *error)
{
    (void)error;
    memcpy(data, (char *)rig->array[array].data + offset, bytes);
    return true;
}

static void *run_part(void *argument)
{
    struct part *part = argument;
    void *const *data = part->tile.data;
    if (part->task)
        cpu_kernels()->run(part->task, &part->tile, &part->totals);
    else if (part->baseline == BASELINE_COPY)
        memcpy(data[TILE_MAPPED], data[TILE_FIRST], part->tile.count * dtype_size(part->type));
    else
        part->value = cpu_kernels()->plain(
            part->type, data[TILE_FIRST], part->baseline == BASELINE_DOT ? data[TILE_SECOND] : NULL,
            part->tile.count);
    return NULL;
}

/* Gives the part its share of the cells if there are axes, and otherwise of the elements. */
static void cut_part(const struct rig *rig, int index, size_t count, const struct axes *axes,
                     struct part *part)
{
    size_t units = axes ? axes->cells.count : count;
    size_t first = units * index / rig->threads;
    size_t share = units * (index + 1) / rig->threads - first;
    size_t offset = first * (axes ? axes->cells.stride[0] : 1) * dtype_size(part->type);
    part->tile.count = share;
    for (int i = 0; i < TILE_BUFFERS; i++)
        part->tile.data[i] = (char *)rig->array[i].data + (i == TILE_PARTIALS ? 0 : offset);
    if (axes) {
        part->axes = *axes;
        part->axes.cells.count = part->axes.cells.size[0] = (uint32_t)share;
        part->tile.axes = &part->axes;
        part->tile.data[TILE_PARTIALS] = (struct partial *)rig->array[TILE_PARTIALS].data + first;
    }
}

static bool time_parts(struct rig *rig, const struct part *model, size_t count,
                       const struct axes *axes, double *seconds, struct error *error)
{
    int started = 0, status = 0;
    double start = timing_now();
    while (started < rig->threads && status == 0) {
        struct part *part = &rig->parts[started];
        *part = *model;
        cut_part(rig, started, count, axes, part);
        status = pthread_create(&part->thread, NULL, run_part, part);
        started += status == 0;
    }
    for (int i = 0; i < started; i++)
        pthread_join(rig->parts[i].thread, NULL);
    *seconds = timing_now() - start;
    return status == 0 || FAIL(error, "cannot start a thread: %s", strerror(status));
}

static bool time_task(struct rig *rig, const struct task *task, size_t count,
                      const struct axes *axes, struct totals *totals, double *seconds,
                      struct error *error)
{
    const struct part model = {.task = task, .type = task->input[0].type};
    bool ok = time_parts(rig, &model, count, axes, seconds, error);
    *totals = (struct totals){0};
    for (int i = 0; i < rig->threads; i++)
        totals_merge(totals, &rig->parts[i].totals);
    return ok;
}

static bool time_baseline(struct rig *rig, enum baseline baseline, enum dtype type, size_t count,
                          double *value, double *seconds, struct error *error)
{
    const struct part model = {.baseline = baseline, .type = type};
    bool ok = time_parts(rig, &model, count, NULL, seconds, error);
    *value = 0;
    for (int i = 0; i < rig->threads; i++)
        *value += rig->parts[i].value;
    return ok;
}

static void close_rig(struct rig *rig)
{
    if (!rig)
        return;
    for (int i = 0; i < TILE_BUFFERS; i++)
        buffer_close(&rig->array[i]);
    free(rig->parts);
    free(rig);
}

const struct rig_ops rig_cpu = {
    .default_bytes = GIB,
    .open = open_rig,
    .baseline_name = baseline_name,
    .put = put,
    .get = get,
    .time_task = time_task,
    .time_baseline = time_baseline,
    .close = close_rig,
};
