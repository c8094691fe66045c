/* The tables of a band's cells, in the back end's memory and on the host, and what each pass is to
 * count in them. kernels/common/counting.h has their layout. */
#pragma once

#include "src/reduce/accumulators.h"

struct counters {
    const struct reduction *reduction;
    const struct backend *backend;
    struct counting host, added; /* the kernels add to the second, which on a device is a copy */
    size_t room;                 /* the words that a cell has for tables */
    size_t runs;                 /* in use */
    struct buffer words, bounds, device_words, device_bounds;

    /* For quantiles, each cell's own. `rank` has an array of `cells` for each target. */
    size_t cells;
    uint64_t
        *rank; /* among the keys that have the target's prefix; at the end, a quantile's bits */
    uint64_t *values; /* that are neither missing nor NaN */
    cell_state *state;
    struct buffer memory;
};

/* What the choice of a cell's room goes by. */
struct counters_request {
    uint64_t cells, unit_cells; /* in all, and those that had better be in one band */
    uint64_t budget;
    int workers, ranks;
};

/* The room with which a job takes the fewest passes, and the memory of a cell that has it. */
size_t counters_room(const struct reduction *reduction, const struct counters_request *request);
size_t counters_cell_bytes(const struct reduction *reduction, size_t room);

/* Start from zeroed counters, and close them after a failure too. */
bool counters_open(struct counters *counters, const struct reduction *reduction,
                   const struct backend *backend, size_t room, size_t runs, size_t run_cells,
                   struct error *error);
void counters_close(struct counters *counters);

/* For the first `runs`, of whose keys nothing is known yet. */
void counters_begin(struct counters *counters, size_t runs);

/* Chooses what the next pass counts, and empties the tables. It collects the keys if no table is to
 * get more than `candidates` of them, and those fit. */
bool counters_prepare(struct counters *counters, uint64_t candidates, struct error *error);

/* The 64-bit words that hold a pass's tables. Two copies of counts combine by adding those. */
size_t counters_sum_words(const struct counters *counters);

/* The passes that are still to come, at most, counting the one that is prepared. */
int counters_passes_left(const struct counters *counters);

bool counters_pass_is_last(const struct counters *counters);

/* After a pass, and after its cells are narrowed. Returns true if there is to be another. */
bool counters_advance(struct counters *counters);
