/* Where things go in a new file. Metadata lies before the data, so that a reader finds it with few
 * reads, and each rank's chunks lie in pages of its own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The largest page that Linux uses. An NFS client writes back whole pages from its cache, and so
 * would undo what another node has put into the rest of one. */
#define PAGE_BYTES (UINT64_C(64) << 10)

/* What is free of a range that has been set aside. */
struct room {
    uint64_t next, end;
};

/* Start from a zeroed one. */
struct space {
    uint64_t end;
    uint64_t expected; /* bytes of metadata that are still to come */
    struct room metadata;
    struct room *of_rank;
    size_t ranks;
};

void space_free(struct space *space);

/* Each gives an offset. The second first sets aside room for the metadata that is expected. Rank 0
 * writes the metadata too, so its data needs no pages of its own. */
uint64_t space_for_metadata(struct space *space, uint64_t bytes);
uint64_t space_for_data(struct space *space, uint64_t bytes, uint64_t alignment, int rank);
