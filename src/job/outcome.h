/* What a stage has found and measured. Both are complete on rank 0 only. */
#pragma once

#include "kernels/common/task.h"
#include "src/cluster/reducing.h"
#include "src/core/timing.h"
#include "src/engine/pipeline.h"
#include "src/write/memory_sink.h"

/* Summed over the ranks. */
struct work_counts {
    uint64_t host_chunks, device_chunks; /* by where they were decoded */
    uint64_t chunks_in_parts;            /* those of host_chunks whose inputs need no decoding */
    uint64_t device_bytes;               /* of the inputs, that devices computed on */
    uint64_t copied_chunks;              /* as they were stored */
    uint64_t encoded_chunks, encoded_on_device;
    uint64_t recounted; /* cells */
};

/* What adds up over the stages of a job. Times are in seconds, and their ranges over the ranks. */
struct measurements {
    uint64_t bytes; /* as query_bytes gives them */
    struct work_counts counts;
    struct range busy, device_decoding, phase[PHASE_COUNT];
};

void measurements_add(struct measurements *sum, const struct measurements *more);

struct outcome {
    struct totals totals[MAX_TOTALS];
    uint64_t *histogram; /* NaNs, values below the edges, those in each bin, and those above */
    const struct kept_cell *cells; /* a result along axes that has no file to go to, or null */
    uint64_t digest;               /* of what was written; the same for any order of tiles */
    uint64_t passes;               /* over the inputs, on the rank that took most */
    uint64_t device_memory;        /* the most that a rank took */
    double releasing_seconds; /* that this rank took over its buffers, once it had the result */
    struct range bytes_read;
    struct measurements measured;
};

/* Collective. Sets the digest and all that follows it. */
void outcome_measure(struct outcome *outcome, const struct pipeline *pipeline);
