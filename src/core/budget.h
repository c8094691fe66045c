/* How a rank's memory budget is divided. Every share of --memory or --device-memory is named here.
 * What a stage does not take of its shares goes to the planner, for buffers and accumulators. */
#pragma once

#include <stdint.h>

enum budget_share {
    SHARE_HELD_ARRAYS,   /* broadcast operands, and what is computed from them beforehand */
    SHARE_HELD_INDICES,  /* of what is left of that: the values of index() along one axis */
    SHARE_INDEXES,       /* the places of chunks, for all inputs; one input gets half at most */
    SHARE_LEAST_INDEX,   /* what an index can count on: that of one of many open sources */
    SHARE_RECOUNT,       /* always left for recounting cells */
    SHARE_GROUPS,        /* tiles that are lengthened for many groups, and again their cells */
    SHARE_MAP,           /* the labels or the links of a sparse map */
    SHARE_TARGETS,       /* of what that and the like leave: the cells that one tile adds to */
    SHARE_BATCHES,       /* the chunks that the workers collect before they write them */
    SHARE_TABLE,         /* a result that is to be written as CSV */
    SHARE_STAGE_RESULTS, /* those of inner stages; every stage of such a job has only the rest */
    SHARE_FEEDS,      /* of what those have left: the workers of windows that slide on a device */
    SHARE_RECHUNKING, /* a box that holds whole chunks of both the input and the output */
    SHARE_COUNTERS,   /* the tables of quantiles and histograms */
    SHARE_POSITIONS,  /* those of a read's lists that are sorted at a time */
    SHARE_COLLECTED_CELL, /* one cell whose values are collected rather than counted */

    /* The largest chunk that is ... */
    SHARE_CHECKED_CHUNK,  /* read twice, to check an index */
    SHARE_PLAIN_CHUNK,    /* read whole although it has no filters */
    SHARE_GATHERED_CHUNK, /* kept by each worker, to gather a view from */
    SHARE_SMALL_CHUNK,    /* given the most room that it could need, without asking for its size */
    SHARE_SCRATCH,        /* a worker's room for a view, where there is no such chunk */

    /* Of a device. */
    SHARE_OF_FREE_MEMORY, /* the default budget; the rest is for the kernels' code and other
                             programs */
    SHARE_BESIDE_SLOTS,   /* accumulators or counters, where chunks are decoded there too */
    SHARE_LAUNCHES,       /* the workers' arrays in that case */
    SHARE_READ_ARRAYS,    /* left by a reader for the arrays that it fills */
    SHARE_FEED_PIPELINE,  /* of what a window that slides there has: for computing its values */
    SHARE_COUNT
};

uint64_t budget_share(uint64_t budget, enum budget_share share);

/* What other stages keep of --memory and --device-memory, for each byte that this one has. Advice
 * on those options must allow for it. */
struct withheld {
    double memory, device_memory;
};

/* A budget that leaves `needed` after the shares that grow with it, in whole MiB. */
uint64_t budget_leaving(uint64_t needed);
