#include "src/core/budget.h"

#include "src/core/memory.h"
#include "src/core/parse.h"

#include <sys/param.h>

uint64_t budget_share(uint64_t budget, enum budget_share share)
{
    static const struct fraction shares[SHARE_COUNT] = {
        [SHARE_HELD_ARRAYS] = {1, 4},     [SHARE_INDEXES] = {1, 8},
        [SHARE_LEAST_INDEX] = {1, 512},   [SHARE_RECOUNT] = {1, 32},
        [SHARE_GROUPS] = {2, 5},          [SHARE_COUNTERS] = {3, 4},
        [SHARE_COLLECTED_CELL] = {1, 64}, [SHARE_CHECKED_CHUNK] = {1, 2},
        [SHARE_PLAIN_CHUNK] = {1, 8},     [SHARE_GATHERED_CHUNK] = {1, 16},
        [SHARE_SMALL_CHUNK] = {1, 128},   [SHARE_SCRATCH] = {1, 64},
        [SHARE_OF_FREE_MEMORY] = {3, 4},  [SHARE_BESIDE_SLOTS] = {1, 2},
        [SHARE_LAUNCHES] = {1, 8},        [SHARE_BATCHES] = {1, 8},
        [SHARE_TABLE] = {1, 4},           [SHARE_RECHUNKING] = {1, 8},
        [SHARE_STAGE_RESULTS] = {1, 4},   [SHARE_MAP] = {1, 2},
        [SHARE_TARGETS] = {1, 2},         [SHARE_POSITIONS] = {1, 8},
        [SHARE_READ_ARRAYS] = {1, 2},     [SHARE_FEEDS] = {7, 8},
        [SHARE_HELD_INDICES] = {1, 16},   [SHARE_FEED_PIPELINE] = {1, 3},
    };
    return budget / shares[share].below * shares[share].above;
}

/* The indexes and recounting take 1/8 + 1/32, which leaves more than 5/6. */
uint64_t budget_leaving(uint64_t needed)
{
    return roundup(needed + needed / 5, MIB);
}
