/* Copies within a device's memory, which one launch makes. */
#pragma once

#include "kernels/common/portable.h"

/* They must fit in the 4 KiB of a kernel's parameters. */
enum { MAX_MOVES = 160 };

struct move {
    char *to;
    const char *from;
    size_t bytes;
};

struct moves {
    uint32_t count;
    struct move move[MAX_MOVES];
};
