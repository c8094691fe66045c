/* The cells of a reduction along axes. They stay in the back end's memory while tiles are added to
 * them. On the host they are then finished in place: each figure's values take over one plane. */
#pragma once

#include "src/backend/backend.h"
#include "src/reduce/reduction.h"

/* Of a `cell_state`: the cell's sums were too inexact to round, so it must be recounted. */
enum { CELL_IN_DOUBT = 1 << MAX_FIGURES };

struct accumulators {
    const struct reduction *reduction;
    const struct backend *backend;
    struct cells added; /* where the kernels add: `host`, or its copy on a device */
    struct cells host;
    uint64_t *finished[MAX_FIGURES]; /* elements, zero-extended */
    struct finishing_counts *counts; /* for a device to fill in; the states follow them */
    cell_state *state;
    struct buffer memory, on_device; /* both are laid out alike */
    size_t stride;                   /* from one plane to the next */
    bool used;

    /* Where groups differ in their steps: those of each run of `run_cells`. Otherwise null. */
    const uint64_t *steps;
    size_t run_cells;
};

static inline uint64_t accumulators_steps(const struct accumulators *accumulators, size_t cell)
{
    if (accumulators->host.plane[PLANE_STEPS])
        return plane_word(accumulators->host.plane[PLANE_STEPS], cell);
    return accumulators->steps ? accumulators->steps[cell / accumulators->run_cells]
                               : accumulators->reduction->terms.most_steps;
}

/* Finished cells, as they are to be stored: an array for each figure, or for each layer of one. The
 * words are elements, zero-extended. */
struct finished {
    const uint64_t *words;
    size_t stride; /* from one array to the next */
    const cell_state *state;
};

static inline struct finished accumulators_finished(const struct accumulators *accumulators)
{
    return (struct finished){accumulators->finished[0], accumulators->stride, accumulators->state};
}

/* The place on the device of something in the host's memory. */
static inline void *accumulators_on_device(const struct accumulators *accumulators, const void *own)
{
    return (char *)accumulators->on_device.data +
           ((const char *)own - (char *)accumulators->memory.data);
}

/* The memory that one cell takes, on the host and on a device. */
size_t accumulators_cell_bytes(const struct reduction *reduction);

/* Start from zeroed accumulators, and close them after a failure too. */
bool accumulators_open(struct accumulators *accumulators, const struct reduction *reduction,
                       const struct backend *backend, size_t cells, struct error *error);
void accumulators_close(struct accumulators *accumulators);

/* Empties the first `cells` on a device, and with `on_host` their copies on the host. Call it
 * before each use.
 */
bool accumulators_clear(struct accumulators *accumulators, size_t cells, bool on_host,
                        struct error *error);

/* For cells in host memory. Those that are merged have the same planes. */
void cells_clear(const struct cells *cells, size_t count);
void cells_merge(const struct cells *into, const struct cells *from, size_t count);
