#include "src/reduce/counters.h"

#include "src/reduce/edges.h"

#include "src/backend/uploader.h"
#include "src/core/budget.h"

#include <sys/param.h>

enum {
    MAX_DIGIT_BITS = 22, /* which takes a float64 in three passes */
    LEAST_DIGIT_BITS = 2,
    MAX_COLLECTED = 1 << 18, /* a thread selects among so many in memory of its own */
};

static int key_bits(const struct reduction *reduction)
{
    return 8 * (int)dtype_size(reduction->values.type);
}

/* A histogram's one table counts as one. */
static size_t targets_of(const struct reduction *reduction)
{
    return MAX(quantiles_targets(&reduction->terms.quantiles), 1);
}

static enum dtype word_of(const struct reduction *reduction)
{
    const bool narrow = !reduction->terms.bins && key_bits(reduction) <= 32 &&
                        reduction->terms.most_steps <= UINT32_MAX;
    return narrow ? DTYPE_UINT32 : DTYPE_UINT64;
}

static size_t bounds_of(const struct reduction *reduction)
{
    return reduction->terms.bins ? reduction->terms.bins + 1 : targets_of(reduction);
}

size_t counters_cell_bytes(const struct reduction *reduction, size_t room)
{
    return (FIRST_TABLE + room + bounds_of(reduction)) * dtype_size(word_of(reduction)) +
           (targets_of(reduction) + 1) * sizeof(uint64_t) + sizeof(cell_state);
}

static int digit_bits_in(size_t words)
{
    return MIN(63 - __builtin_clzll(words), MAX_DIGIT_BITS);
}

/* The first pass has all the room for one table. */
static int digit_passes(const struct reduction *reduction, size_t room, int known)
{
    const int later = digit_bits_in(room / targets_of(reduction)),
              next = known > 0 ? later : digit_bits_in(room);
    return 1 + howmany(MAX(key_bits(reduction) - known - next, 0), later);
}

/* A few cells are counted by every worker in tables of its own, which should be small beside its
 * share of the elements. Many cells are collected whole, unless that takes more bands, each of
 * which decodes the chunks again, than counting takes passes. A quarter of the budget is left for
 * tiles. */
size_t counters_room(const struct reduction *reduction, const struct counters_request *request)
{
    if (reduction->terms.bins)
        return reduction->terms.bins + 2;
    const uint64_t steps = reduction->terms.most_steps, targets = targets_of(reduction),
                   cells = MAX(request->cells, 1);
    const bool are_few = cells < 2 * (uint64_t)request->workers * request->ranks;
    const uint64_t sharers =
        are_few ? 2 * cells * (request->workers + 1) : MAX(MIN(request->unit_cells, cells), 1);
    const uint64_t bytes = budget_share(request->budget, SHARE_COUNTERS) / sharers,
                   word = dtype_size(word_of(reduction));
    const uint64_t least = targets << LEAST_DIGIT_BITS,
                   fitting = (bytes - MIN(bytes, counters_cell_bytes(reduction, 0))) / word;
    const uint64_t useful =
        are_few ? MAX(steps / 4 / request->workers / request->ranks, targets << 8) : steps + 1;
    const uint64_t room = MAX(MIN(MIN(fitting, useful), targets << MAX_DIGIT_BITS), least);
    const bool collects =
        !are_few && steps < MAX_COLLECTED &&
        steps * word < budget_share(request->budget, SHARE_COLLECTED_CELL) &&
        divide_up(steps + 1, MAX(fitting, 1)) <= (uint64_t)digit_passes(reduction, room, 0);
    return collects ? MAX(steps + 1, least) : room;
}

/* A run's words end on a whole 64-bit word. */
static size_t run_words(size_t words, size_t stride)
{
    return roundup((FIRST_TABLE + words) * stride, 2);
}

static bool open_on_device(struct counters *counters, struct error *error)
{
    const struct backend *backend = counters->backend;
    return !backend->is_device ||
           (backend->open_memory(backend, &counters->device_words, counters->words.bytes, error) &&
            backend->open_memory(backend, &counters->device_bounds, counters->bounds.bytes, error));
}

bool counters_open(struct counters *counters, const struct reduction *reduction,
                   const struct backend *backend, size_t room, size_t runs, size_t run_cells,
                   struct error *error)
{
    /* An odd number of cache lines, so that a cell's words do not compete for the same ones. */
    const size_t stride = run_cells < 1024 ? run_cells : (howmany(run_cells, 16) | 1) * 16,
                 cells = runs * run_cells;
    const size_t word = dtype_size(word_of(reduction)), targets = targets_of(reduction);
    const struct reduction_terms *terms = &reduction->terms;
    *counters = (struct counters){reduction, backend, .room = room, .cells = cells};
    if (!buffer_open(&counters->words, runs * run_words(room, stride) * word, error) ||
        !buffer_open(&counters->bounds, runs * bounds_of(reduction) * stride * word, error) ||
        !buffer_open(&counters->memory,
                     cells * ((targets + 1) * sizeof(uint64_t) + sizeof(cell_state)), error))
        return false;
    counters->rank = counters->memory.data;
    counters->values = counters->rank + targets * cells;
    counters->state = (cell_state *)(counters->values + cells);
    counters->host = (struct counting){
        .word = word_of(reduction),
        .flip = reduction->values.scale < 0 ? UINT64_MAX >> (64 - key_bits(reduction)) : 0,
        .run_cells = run_cells,
        .stride = stride,
        .run_prefixes = bounds_of(reduction) * stride,
        .words = counters->words.data,
        .bounds = counters->bounds.data};
    if (terms->bins && runs > 0) {
        memcpy(counters->bounds.data, terms->edges, (terms->bins + 1) * sizeof *terms->edges);
        counters->host.even = edges_as_even(terms->edges, terms->bins);
    }
    return open_on_device(counters, error);
}

void counters_close(struct counters *counters)
{
    if (counters->backend) {
        counters->backend->close_memory(counters->backend, &counters->device_words);
        counters->backend->close_memory(counters->backend, &counters->device_bounds);
    }
    buffer_close(&counters->words);
    buffer_close(&counters->bounds);
    buffer_close(&counters->memory);
}

void counters_begin(struct counters *counters, size_t runs)
{
    counters->runs = runs;
    counters->host.known_bits = 0;
}

/* Wide digits leave few candidates, which can then be collected. Where that cannot be, the bits are
 * shared evenly among the passes, since small tables are quicker. */
static void choose_tables(struct counters *counters, uint64_t candidates)
{
    const struct reduction *reduction = counters->reduction;
    struct counting *next = &counters->host;
    next->tables = next->known_bits > 0 ? (uint32_t)targets_of(reduction) : 1;
    next->table_words = (uint32_t)(counters->room / next->tables);
    next->mode = reduction->terms.bins                                ? COUNT_BINS
                 : candidates < MIN(next->table_words, MAX_COLLECTED) ? COLLECT_KEYS
                                                                      : COUNT_DIGITS;
    if (next->mode == COLLECT_KEYS)
        next->table_words = (uint32_t)candidates + 1;
    if (next->mode != COUNT_DIGITS)
        return;
    const int left = key_bits(reduction) - next->known_bits,
              passes = digit_passes(reduction, counters->room, next->known_bits);
    const int later = digit_bits_in(counters->room / targets_of(reduction));
    const int even = MAX(howmany(left, passes), left - (passes - 1) * later);
    next->digit_bits = MIN(candidates < UINT64_MAX ? left : even, digit_bits_in(next->table_words));
    next->table_words = UINT32_C(1) << next->digit_bits;
}

/* Collected keys are simply overwritten. */
static void clear_host(const struct counters *counters)
{
    const struct counting *host = &counters->host;
    const size_t word = dtype_size(host->word), row = host->stride * word;
    if (host->mode != COLLECT_KEYS)
        memset(host->words, 0, counters_sum_words(counters) * sizeof(uint64_t));
    for (size_t run = 0; host->mode == COLLECT_KEYS && run < counters->runs; run++) {
        char *words = memset((char *)host->words + run * host->run_words * word, 0, row);
        for (size_t table = 0; table < host->tables; table++)
            memset(words + (FIRST_TABLE + table * host->table_words) * row, 0, row);
    }
}

bool counters_prepare(struct counters *counters, uint64_t candidates, struct error *error)
{
    const struct backend *backend = counters->backend;
    struct counting *host = &counters->host;
    choose_tables(counters, candidates);
    host->run_words = run_words((size_t)host->tables * host->table_words, host->stride);
    clear_host(counters);
    counters->added = *host;
    if (!backend->is_device)
        return true;
    const struct upload bounds = {counters->device_bounds.data, host->bounds,
                                  counters->bounds.bytes};
    counters->added.words = counters->device_words.data;
    counters->added.bounds = bounds.to;
    return backend->zero(backend, counters->added.words,
                         counters_sum_words(counters) * sizeof(uint64_t), error) &&
           ((host->mode != COUNT_BINS && host->known_bits == 0) ||
            upload_now(backend, &bounds, 1, error));
}

size_t counters_sum_words(const struct counters *counters)
{
    return counters->runs * counters->host.run_words * dtype_size(counters->host.word) /
           sizeof(uint64_t);
}

int counters_passes_left(const struct counters *counters)
{
    return counters->host.mode == COUNT_DIGITS
               ? digit_passes(counters->reduction, counters->room, counters->host.known_bits)
               : 1;
}

bool counters_pass_is_last(const struct counters *counters)
{
    const struct counting *host = &counters->host;
    return host->mode != COUNT_DIGITS ||
           host->known_bits + host->digit_bits == key_bits(counters->reduction);
}

bool counters_advance(struct counters *counters)
{
    const bool was_last = counters_pass_is_last(counters);
    counters->host.known_bits += counters->host.digit_bits;
    return !was_last;
}
