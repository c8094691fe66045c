/* Short copies within a device's memory, which one launch makes. */
#pragma once

#include "kernels/common/portable.h"

/* They must fit in the 4 KiB of a kernel's parameters. A longer copy is worth a call of its own. */
enum { MAX_MOVES = 160, MAX_MOVE_BYTES = 16384 };

struct move {
    char *to;
    const char *from;
    uint32_t bytes;
};

struct moves {
    uint32_t count;
    struct move move[MAX_MOVES];
};
