#include "src/reduce/accumulators.h"

#include "kernels/common/finishing.h"
#include "src/backend/cpu/kernels.h"
#include "src/core/memory.h"

#include <sys/param.h>

static size_t plane_count(const struct reduction *reduction)
{
    return __builtin_popcount(reduction->planes);
}

/* No figure takes over the plane of the steps, since a recount needs those. */
static size_t host_planes(const struct reduction *reduction)
{
    return MAX(plane_count(reduction), reduction->figures + (reduction->planes >> PLANE_STEPS & 1));
}

size_t accumulators_cell_bytes(const struct reduction *reduction)
{
    return host_planes(reduction) * sizeof(uint64_t) + sizeof(cell_state);
}

bool accumulators_open(struct accumulators *accumulators, const struct reduction *reduction,
                       const struct backend *backend, size_t cells, struct error *error)
{
    /* An odd number of cache lines, so that the planes do not compete for the same ones. */
    enum { LINE_WORDS = 8 };
    const size_t stride = (howmany(cells, LINE_WORDS) | 1) * LINE_WORDS;
    *accumulators =
        (struct accumulators){.reduction = reduction, .backend = backend, .stride = stride};
    if (!buffer_open(&accumulators->memory,
                     stride * accumulators_cell_bytes(reduction) + sizeof *accumulators->counts,
                     error))
        return false;
    uint64_t *words = accumulators->memory.data;
    accumulators->host = cells_in(words, reduction->planes, stride);
    if (accumulators->host.plane[PLANE_STEPS])
        accumulators->host.plane[PLANE_STEPS] = words + (host_planes(reduction) - 1) * stride;
    accumulators->added = accumulators->host;
    for (int i = 0; i < reduction->figures; i++)
        accumulators->finished[i] = words + i * stride;
    accumulators->counts = (struct finishing_counts *)(words + host_planes(reduction) * stride);
    accumulators->state = (cell_state *)(accumulators->counts + 1);
    if (!backend->is_device)
        return true;
    if (!backend->open_memory(
            backend, &accumulators->on_device,
            stride * accumulators_cell_bytes(reduction) + sizeof *accumulators->counts, error))
        return false;
    for (int p = 0; p < PLANE_COUNT; p++)
        if (accumulators->host.plane[p])
            accumulators->added.plane[p] =
                accumulators_on_device(accumulators, accumulators->host.plane[p]);
    return true;
}

void accumulators_close(struct accumulators *accumulators)
{
    if (accumulators->on_device.data)
        accumulators->backend->close_memory(accumulators->backend, &accumulators->on_device);
    buffer_close(&accumulators->memory);
}

/* New host memory is zero already, and is left untouched so that unused planes take none. */
bool accumulators_clear(struct accumulators *accumulators, size_t cells, bool on_host,
                        struct error *error)
{
    const struct buffer *on_device = &accumulators->on_device;
    if (on_host && accumulators->used)
        cells_clear(&accumulators->host, cells);
    accumulators->used = true;
    return !on_device->data || accumulators->backend->zero(accumulators->backend, on_device->data,
                                                           on_device->bytes, error);
}

/* Pages that are zero are only read, so that those never written still take no memory. */
void cells_clear(const struct cells *cells, size_t count)
{
    static const uint64_t zeros[512];
    for (int p = 0; p < PLANE_COUNT; p++) {
        for (size_t first = 0; cells->plane[p] && first < count; first += COUNT_OF(zeros)) {
            uint64_t *words = (uint64_t *)cells->plane[p] + first;
            size_t bytes = MIN(COUNT_OF(zeros), count - first) * sizeof *words;
            if (memcmp(words, zeros, bytes) != 0)
                memset(words, 0, bytes);
        }
    }
}

void cells_merge(const struct cells *into, const struct cells *from, size_t count)
{
    cpu_kernels()->merge(into, from, count);
}
