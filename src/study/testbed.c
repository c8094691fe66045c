#include "src/study/testbed.h"

#include "src/backend/residence.h"
#include "src/core/pattern.h"
#include "src/core/timing.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#define BLOCK_BYTES (4 * MIB)

static const plane_set SUM_PLANES = ((2u << SUM_LEVELS) - 1) << PLANE_SUM;

size_t testbed_side(const struct testbed *bed, enum dtype type)
{
    size_t elements = bed->bytes / dtype_size(type);
    return (size_t)sqrt((double)elements);
}

static bool open_for_device(struct testbed *bed, struct error *error)
{
    const struct backend *backend = bed->backend;
    if (!buffer_open(&bed->pinned, MIN(bed->bytes, TRANSFER_BYTES), error))
        return false;
    bed->is_pinned = backend->pin(backend, &bed->pinned, error);
    return bed->is_pinned && backend->open_event(backend, true, &bed->start, error) &&
           backend->open_event(backend, true, &bed->stop, error) &&
           backend->open_memory(
               backend, &bed->scratch,
               backend->scratch_bytes(backend, SUM_PLANES, bed->bytes / sizeof(float)), error);
}

bool testbed_open(struct testbed *bed, const struct backend *backend, int threads, size_t bytes,
                  struct error *error)
{
    size_t block = MIN(bytes / sizeof(double) * sizeof(double), BLOCK_BYTES);
    *bed = (struct testbed){.backend = backend,
                            .parts = backend->is_device ? 1 : threads,
                            .bytes = bytes / block * block,
                            .block_bytes = block};
    const size_t cells = testbed_side(bed, DTYPE_FLOAT32);
    bool ok =
        buffer_open(&bed->block[0], block, error) && buffer_open(&bed->block[1], block, error) &&
        backend->open_memory(backend, &bed->totals, bed->parts * sizeof(struct totals), error) &&
        backend->open_memory(backend, &bed->sums, cells * (SUM_LEVELS + 1) * sizeof(double), error);
    for (int i = 0; ok && i < ARRAY_COUNT; i++)
        ok = backend->open_memory(backend, &bed->array[i], bed->bytes, error);
    bed->cells = cells_in(bed->sums.data, ok ? SUM_PLANES : 0, cells);
    return ok && (!backend->is_device || open_for_device(bed, error));
}

void testbed_close(struct testbed *bed)
{
    const struct backend *backend = bed->backend;
    for (int i = 0; i < ARRAY_COUNT; i++)
        backend->close_memory(backend, &bed->array[i]);
    backend->close_memory(backend, &bed->scratch);
    backend->close_memory(backend, &bed->totals);
    backend->close_memory(backend, &bed->sums);
    if (bed->start)
        backend->close_event(backend, bed->start);
    if (bed->stop)
        backend->close_event(backend, bed->stop);
    if (bed->is_pinned)
        backend->unpin(backend, &bed->pinned);
    buffer_close(&bed->pinned);
    buffer_close(&bed->block[0]);
    buffer_close(&bed->block[1]);
}

static bool copy_now(struct testbed *bed, void *to, const void *from, size_t bytes,
                     struct error *error)
{
    const struct backend *backend = bed->backend;
    return backend->copy(backend, QUEUE_COMPUTE, to, from, bytes, error) &&
           (!backend->is_device || (backend->mark(backend, QUEUE_COMPUTE, bed->stop, error) &&
                                    backend->wait(backend, bed->stop, error)));
}

bool testbed_put(struct testbed *bed, void *to, const void *from, size_t bytes, struct error *error)
{
    return copy_now(bed, to, bed->is_pinned ? memcpy(bed->pinned.data, from, bytes) : from, bytes,
                    error);
}

bool testbed_get(struct testbed *bed, void *to, const void *from, size_t bytes, struct error *error)
{
    bool ok = copy_now(bed, bed->is_pinned ? bed->pinned.data : to, from, bytes, error);
    if (bed->is_pinned)
        memcpy(to, bed->pinned.data, bytes);
    return ok;
}

bool testbed_fill(struct testbed *bed, enum dtype type, bool wide, struct error *error)
{
    bool ok = true;
    bed->type = type;
    bed->wide = wide;
    for (int array = 0; ok && array < 2; array++) {
        /* The even elements of an ill-conditioned array are the wide ones. */
        struct pattern pattern = {wide ? PATTERN_ILL_CONDITIONED : PATTERN_NORMAL, type, array,
                                  UINT32_MAX};
        char *block = bed->block[array].data, *data = bed->array[array].data;
        for (size_t i = 0; i < bed->block_bytes / dtype_size(type); i++)
            pattern_fill(&pattern, 2 * i, 1, block + i * dtype_size(type));
        ok = testbed_put(bed, data, block, bed->block_bytes, error);
        for (size_t done = bed->block_bytes; ok && done < bed->bytes; done *= 2)
            ok = copy_now(bed, data + done, data, MIN(done, bed->bytes - done), error);
    }
    return ok;
}

/* One thread's share of a run. A baseline leaves its value at the start of the part's totals. */
struct part {
    const struct testbed *bed;
    struct kernel_args args; /* without a task for a baseline */
    struct program_args program;
    void *mapped;
    enum baseline baseline;
    struct axes axes;
    bool ok;
    struct error error;
};

static bool launch_baseline(const struct part *part, struct error *error)
{
    const struct testbed *bed = part->bed;
    const struct kernel_args *args = &part->args;
    if (part->baseline <= BASELINE_DOT)
        return bed->backend->launch_baseline(bed->backend, bed->type, args->input[0],
                                             part->baseline == BASELINE_DOT ? args->input[1] : NULL,
                                             args->count, args->totals, error);
    return bed->backend->copy(bed->backend, QUEUE_COMPUTE,
                              part->baseline == BASELINE_DOWNLOAD ? bed->pinned.data : part->mapped,
                              part->baseline == BASELINE_UPLOAD ? bed->pinned.data : args->input[0],
                              args->count * dtype_size(bed->type), error);
}

static void *run_part(void *argument)
{
    struct part *part = argument;
    part->ok = part->args.task
                   ? part->bed->backend->launch(part->bed->backend, &part->args, &part->error)
                   : launch_baseline(part, &part->error);
    return NULL;
}

/* Gives the part its share of the cells if there are axes, and otherwise of the elements. */
static void cut_part(int index, const struct computation *computation,
                     const struct addresses *resident, size_t count, const struct axes *axes,
                     struct part *part)
{
    const struct testbed *bed = part->bed;
    size_t units = axes ? axes->cells.count : count;
    size_t first = units * index / bed->parts, share = units * (index + 1) / bed->parts - first;
    size_t offset = first * (axes ? axes->cells.stride[0] : 1) * dtype_size(bed->type);
    part->mapped = (char *)bed->array[ARRAY_MAPPED].data + offset;
    const struct addresses addresses = {computation && !bed->backend->is_device
                                            ? &computation->program
                                        : resident ? resident->program
                                                   : NULL,
                                        {(char *)bed->array[ARRAY_FIRST].data + offset,
                                         (char *)bed->array[ARRAY_SECOND].data + offset},
                                        {part->mapped},
                                        .map_table = NULL};
    part->args =
        (struct kernel_args){.count = share, .input = {addresses.array[0], addresses.array[1]}};
    if (computation)
        computation_arguments(computation, &addresses, &(struct box){1, {0}, {share}},
                              &part->program, &part->args);
    part->args.scratch = bed->scratch.data;
    part->args.totals = (struct totals *)bed->totals.data + index;
    part->args.axes = axes ? &part->axes : NULL;
    part->args.cells = bed->cells;
    part->args.first_cell = first;
    if (axes) {
        part->axes = *axes;
        part->axes.cells.count = part->axes.cells.size[0] = (uint32_t)share;
    }
}

static bool time_on_device(struct testbed *bed, struct part *part, double *seconds,
                           struct error *error)
{
    const struct backend *backend = bed->backend;
    if (!backend->mark(backend, QUEUE_COMPUTE, bed->start, error))
        return false;
    run_part(part);
    if (!part->ok)
        *error = part->error;
    return part->ok && backend->mark(backend, QUEUE_COMPUTE, bed->stop, error) &&
           backend->wait(backend, bed->stop, error) &&
           backend->elapsed(backend, bed->start, bed->stop, seconds, error);
}

bool testbed_time_threads(int count, void *(*function)(void *), void *arguments,
                          size_t argument_bytes, double *seconds, struct error *error)
{
    pthread_t *threads = allocate(count, sizeof *threads);
    int started = 0, status = 0;
    double start = timing_now();
    while (started < count && status == 0) {
        status = pthread_create(&threads[started], NULL, function,
                                (char *)arguments + started * argument_bytes);
        started += status == 0;
    }
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    *seconds = timing_now() - start;
    free(threads);
    return status == 0 || FAIL(error, "cannot start a thread: %s", strerror(status));
}

/* The CPU's kernels cannot fail. */
static bool time_parts(struct testbed *bed, const struct computation *computation,
                       const struct addresses *resident, enum baseline baseline, size_t count,
                       const struct axes *axes, double *seconds, struct error *error)
{
    const struct backend *backend = bed->backend;
    struct part *parts = allocate(bed->parts, sizeof *parts);
    for (int i = 0; i < bed->parts; i++) {
        parts[i] = (struct part){.bed = bed, .baseline = baseline};
        cut_part(i, computation, resident, count, axes, &parts[i]);
    }
    bool ok = backend->zero(backend, bed->totals.data, bed->totals.bytes, error) &&
              (!axes || backend->zero(backend, bed->sums.data, bed->sums.bytes, error)) &&
              (backend->is_device ? time_on_device(bed, parts, seconds, error)
                                  : testbed_time_threads(bed->parts, run_part, parts, sizeof *parts,
                                                         seconds, error));
    free(parts);
    return ok;
}

bool testbed_time_computation(struct testbed *bed, const struct computation *computation,
                              const struct axes *axes, struct totals *totals, double *seconds,
                              struct error *error)
{
    struct residence residence;
    bool ok = residence_open(&residence, bed->backend, computation, error) &&
              time_parts(bed, computation, &residence.addresses, BASELINE_COUNT,
                         box_count(&computation->region), axes, seconds, error);
    residence_close(&residence);
    *totals = (struct totals){0};
    for (int i = 0; ok && i < bed->parts; i++) {
        struct totals part = {0};
        ok = testbed_get(bed, &part, (struct totals *)bed->totals.data + i, sizeof part, error);
        totals_merge(totals, &part);
    }
    return ok;
}

bool testbed_time_baseline(struct testbed *bed, enum baseline baseline, size_t count, double *value,
                           double *seconds, struct error *error)
{
    bool ok = time_parts(bed, NULL, NULL, baseline, count, NULL, seconds, error);
    *value = 0;
    for (int i = 0; ok && i < bed->parts; i++) {
        uint64_t room = 0;
        ok = testbed_get(bed, &room, (struct totals *)bed->totals.data + i, sizeof room, error);
        *value += element_real(bed->type, element_load(bed->type, &room, 0));
    }
    return ok;
}
