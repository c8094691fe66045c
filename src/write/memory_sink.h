/* A sink that keeps a result in the memory of rank 0, as for printing it. */
#pragma once

#include "src/write/sink.h"

#include <stdint.h>

/* Each variable has these in row-major order, after those of the one before it. */
struct kept_cell {
    uint64_t bits, absent;
};

struct sink *memory_sink_open(const struct sink_terms *terms);

/* They are complete once the sink is finished, and last until it is closed. */
const struct kept_cell *memory_sink_cells(const struct sink *sink);
