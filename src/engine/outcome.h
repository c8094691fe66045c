/* What a job has found and measured. */
#ifndef CUDIST_OUTCOME_H
#define CUDIST_OUTCOME_H

#include "src/engine/pipeline.h"
#include "src/reduce/combine.h"

/* Summed over the ranks. */
struct work_counts {
    uint64_t host_chunks, device_chunks; /* by where they were decoded */
    uint64_t chunks_in_parts;            /* those of host_chunks whose inputs need no decoding */
    uint64_t device_bytes;               /* of the inputs, that devices computed on */
    uint64_t disk_bytes;
    uint64_t recounted; /* cells */
};

/* Complete on rank 0 only. */
struct outcome {
    struct totals totals[MAX_TOTALS];
    uint64_t *histogram; /* NaNs, values below the edges, those in each bin, and those above */
    uint64_t passes;     /* over the inputs, on the rank that took most */
    struct printed_cell *printed; /* a result along axes that has no file to go to */
    uint64_t digest;              /* the same for any order of tiles */
    struct work_counts counts;
    uint64_t device_memory; /* the most that a rank took */
    double work_seconds, sync_seconds;
    struct range busy_seconds, bytes_read, device_decode_seconds,
        phase[PHASE_COUNT]; /* over the ranks */
};

size_t outcome_printed_cells(const struct query *query);

/* What this process has had fetched from storage rather than from the page cache. */
uint64_t outcome_disk_bytes_so_far(void);

/* These two are collective. The first brings the digest and the printed cells to rank 0, and the
 * second the times and counts. */
void outcome_combine_stored(struct outcome *outcome, struct pipeline *pipeline);
void outcome_combine_measurements(struct outcome *outcome, const struct pipeline *pipeline,
                                  double seconds, uint64_t disk_bytes);

#endif
